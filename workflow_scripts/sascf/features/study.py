"""The RVC study's 37 features. They equal librosa's, from one FFT a block and without importing it."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from sascf.audio.spectra import mel_filters
from sascf.features.blocks import BLOCK_SAMPLES, RATE, Blocks, Values, batches, cut_blocks

_CHROMAS, _MEL_BANDS, _MFCCS = 12, 128, 20
_ROLLOFF_SHARE = 0.85
_MEL_RANGE_DB = 80
_NEGLIGIBLE = 1e-10  # librosa's floor for a mel band's power, and its zero for a sample
_BANDS_PER_GROUP = 16

COLUMNS = (
    *(f"chroma{number}" for number in range(1, _CHROMAS + 1)),
    *("centroid", "bandwidth", "rms", "rolloff", "zcr"),
    *(f"mfcc{number}" for number in range(1, _MFCCS + 1)),
)
LEVEL_COLUMNS = ("rms", "mfcc1")

_HZ = np.fft.rfftfreq(BLOCK_SAMPLES, 1 / RATE)
_HZ_POWERS = np.stack([_HZ**0, _HZ, _HZ**2])
_WINDOW = np.hanning(BLOCK_SAMPLES + 1)[:-1]  # in float64, as librosa's: float32 noise would widen a pure tone


def block_features(audio: ArrayLike, rate: int) -> Values:
    """The RVC study's 37 features of each one-second block. Blocks start 0.63 s apart.

    Args:
        audio: `[samples]` or `[samples, channels]`. Floats have full scale at 1, and signed integers are read as PCM.
            The channels are averaged.
        rate: The sample rate in Hz. The audio is resampled to 16 kHz.

    Returns:
        float32 `[blocks, 37]`: 12 chroma from C upwards, spectral centroid (Hz), bandwidth (Hz), RMS, roll-off (Hz),
        zero crossings per sample, and 20 MFCCs. Audio under a second has no blocks.

    Raises:
        SascfError: The audio has another shape or type or is not finite, or the rate is not usable.

    Example:
        >>> import numpy as np, sascf
        >>> tone = np.sin(2 * np.pi * 440 * np.arange(3 * 48_000) / 48_000)
        >>> features = sascf.block_features(tone, 48_000)
        >>> features.shape
        (4, 37)
        >>> round(float(features[1, 12]))  # the centroid
        440
    """
    parts = [study_features(batch) for batch in batches(cut_blocks(audio, rate))]
    return np.concatenate([np.zeros((0, len(COLUMNS)), np.float32), *parts])


def study_features(blocks: Blocks) -> Values:
    magnitude = np.abs(fft.rfft(blocks * _WINDOW, overwrite_x=True).astype(np.complex64))
    power = np.square(magnitude)
    rms = np.sqrt(np.square(blocks).mean(axis=1))
    columns: list[ArrayLike] = [
        _chroma(power),
        *_centroid_and_bandwidth(magnitude),
        rms,
        _rolloff(magnitude),
        _zcr(blocks),
        _mfcc(power),
    ]
    return np.column_stack(columns).astype(np.float32)


def _chroma(power: Values) -> Values:
    chroma = power @ _chroma_filters().T
    return chroma / _or_one(chroma.max(axis=1, keepdims=True))


def _centroid_and_bandwidth(magnitude: Values) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean and standard deviation of frequency, from the spectrum's first three moments."""
    total, first, second = _HZ_POWERS @ magnitude.astype(np.float64).T
    total = _or_one(total)
    centroid = first / total
    return centroid, np.sqrt(np.maximum(second / total - centroid**2, 0))


def _rolloff(magnitude: Values) -> NDArray[np.floating]:
    running_sums = magnitude.cumsum(axis=1)
    bins = [running.searchsorted(_ROLLOFF_SHARE * running[-1]) for running in running_sums]
    return _HZ[bins]


def _zcr(blocks: Blocks) -> NDArray[np.floating]:
    negative = blocks < -_NEGLIGIBLE
    return np.array([np.count_nonzero(signs[1:] != signs[:-1]) for signs in negative]) / BLOCK_SAMPLES


def _mfcc(power: Values) -> Values:
    mel = np.hstack([power[:, bins] @ filters.T for bins, filters in _mel_groups()])
    decibels = 10 * np.log10(np.maximum(mel, _NEGLIGIBLE))
    decibels = np.maximum(decibels, decibels.max(axis=1, keepdims=True) - _MEL_RANGE_DB)
    return fft.dct(decibels, norm="ortho")[:, :_MFCCS]


def _or_one(divisor: NDArray[np.floating]) -> NDArray[np.floating]:
    """Silence is left unnormalised."""
    return np.where(divisor < np.finfo(np.float32).tiny, 1, divisor)


@cache
def _mel_groups() -> list[tuple[slice, Values]]:
    """Neighbouring mel filters with the bins that they cover: an eighth of the full matrix, which is mostly zeros."""
    groups = []
    for filters in mel_filters(RATE, BLOCK_SAMPLES, _MEL_BANDS).reshape(-1, _BANDS_PER_GROUP, len(_HZ)):
        covered = np.flatnonzero(filters.any(axis=0))
        bins = slice(covered[0], covered[-1] + 1)
        groups.append((bins, filters[:, bins].copy()))
    return groups


@cache
def _chroma_filters() -> Values:
    """`[12, bins]` from C upwards: a Gaussian round each pitch class, fading two octaves either side of 880 Hz."""
    pitched_hz = np.append(_HZ[1:], _HZ[-1] + _HZ[1])  # one bin more, which gives the last one its width
    semitones = _CHROMAS * np.log2(pitched_hz / 27.5)  # above A0
    semitones = np.insert(semitones, 0, semitones[0] - 1.5 * _CHROMAS)  # 0 Hz has no pitch, so it is given one
    widths = np.maximum(np.diff(semitones), 1)
    semitones = semitones[:-1]
    above_a = np.arange(3, 3 + _CHROMAS)[:, None]
    distance = (semitones - above_a + _CHROMAS / 2) % _CHROMAS - _CHROMAS / 2
    filters = np.exp(-2 * (distance / widths) ** 2)
    octaves_from_880_hz = semitones / _CHROMAS - 5
    fade = np.exp(-0.5 * (octaves_from_880_hz / 2) ** 2)
    filters *= fade / np.linalg.norm(filters, axis=0)
    return np.where(filters < 1e-20, 0, filters).astype(np.float32)  # subnormal products are slow
