"""Finer features, of what vocoders get wrong: the spectrum's ripple, the regularity of phase, and sharp pulses.

They ignore level, read nothing above 7.4 kHz, where resamplers differ, and look for no particular frame rate.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.spectra import Spectrum, hann
from sascf.features.blocks import BLOCK_SAMPLES, RATE, Blocks, Values
from sascf.features.pooling import Weights, audible_power

HIGHEST_HZ = 7400  # also a bin of a block's spectrum, since a block lasts one second
_FADE_HZ = 150
_FRAME_SIZES, _LEVEL_SIZE = (128, 512), 512
_BANDS = 16
_FLOOR = np.float32(1e-4)  # of the mean power: hides the rounding noise of a quiet 16-bit recording
_PULSE_EDGES_HZ = (50, 500, 1000, 2000, 3500, 5200, HIGHEST_HZ)
_ENVELOPE_RATE, _PULSE_SPANS = 2400, (24, 80)
_WHITENING_HZ = 40
_TINY = np.float32(1e-12)


def _bins(size: int) -> int:
    return HIGHEST_HZ * size // RATE


COLUMNS = (
    *(f"{kind}_{round(n * RATE / _LEVEL_SIZE)}hz" for kind in ("level", "peak") for n in range(_bins(_LEVEL_SIZE))),
    *(
        f"{kind}_{axis}_{size}_{band}"
        for size in _FRAME_SIZES
        for axis in ("time", "frequency")
        for kind in ("phase", "roughness")
        for band in range(_BANDS)
    ),
    *(
        f"{kind}_{span}_{hz}hz"
        for span in _PULSE_SPANS
        for kind in ("pulses", "gaps", "crest")
        for hz in _PULSE_EDGES_HZ[1:]
    ),
)


def fine_features(blocks: Blocks) -> tuple[Values, Weights]:
    """The values, and each block's weight in its clip."""
    spectrum = fft.rfft(blocks, norm="forward")[:, :HIGHEST_HZ] * _passband()
    power = 2 * np.vecdot(spectrum, spectrum).real
    spectrum /= np.sqrt(np.maximum(power, np.float32(1e-20)))[:, None]
    signals = fft.irfft(spectrum, BLOCK_SAMPLES, norm="forward")
    frame_values = np.array([_frame_features(signal) for signal in signals])
    values = np.hstack([frame_values, _pulses(spectrum)])
    return values, np.where(audible_power(blocks) > 0, power**2, 0)


def _frame_features(signal: Values) -> Values:
    """One block at a time, which stays within the cache."""
    levels, regularity = [], []
    for size in _FRAME_SIZES:
        window = hann(size) / np.linalg.norm(hann(size))
        pieces = sliding_window_view(signal, size)[:: size // 4]
        frames = fft.rfft(pieces * window)[:, : _bins(size)]
        power = np.square(np.abs(frames)) + _FLOOR
        logarithm = np.log(power)
        phases = frames * (1 / np.sqrt(power))
        if size == _LEVEL_SIZE:
            levels = [logarithm.mean(axis=0), np.log(power.mean(axis=0))]
        regularity += [_band_means(bend, power[1:-1]) for bend in _bends(phases, logarithm)]
        regularity += [_band_means(bend.T, power[:, 1:-1]) for bend in _bends(phases.T, logarithm.T)]
    return np.concatenate([*levels, *regularity])


def _bends(phases: Spectrum, logarithm: Values) -> tuple[Values, Values]:
    """Second differences along the first axis: the cosine of the phase's, and the size of the log power's."""
    steps = phases[1:] * phases[:-1].conj()
    return (steps[1:] * steps[:-1].conj()).real, np.abs(np.diff(logarithm, 2, axis=0))


def _band_means(values: Values, power: Values) -> NDArray[np.floating]:
    """Weighted by power, so that speech counts for more than the scene behind it."""
    starts = _band_starts(values.shape[1])
    weighted_by_bin = np.einsum("tf,tf->f", values, power)
    power_by_bin = power.sum(axis=0)
    return np.add.reduceat(weighted_by_bin, starts) / np.add.reduceat(power_by_bin, starts)


def _pulses(spectrum: Spectrum) -> Values:
    """How peaky each band's envelope is against its local level. Vocoders smear the sharp pulses of a voice."""
    envelopes = _band_envelopes(_whitened(spectrum))
    blocks, bands, _ = envelopes.shape
    columns = []
    for span in _PULSE_SPANS:
        pieces = envelopes.reshape(blocks, bands, -1, span) + _TINY
        level = pieces.mean(axis=3)
        relative = pieces / level[..., None]
        share = level / level.sum(axis=2, keepdims=True)  # of each piece in its band's energy
        peakiness = np.vecdot(relative, relative) / span
        depth = np.log(relative + np.float32(0.01)).mean(axis=3)
        pulses = np.log(np.vecdot(share, peakiness))
        gaps = np.vecdot(share, depth)
        crest = np.log(peakiness.mean(axis=2))
        columns += [pulses, gaps, crest]
    return np.hstack(columns)


def _whitened(spectrum: Spectrum) -> Spectrum:
    """Every group of neighbouring bins gets the same energy, so that no strong harmonic rules its band."""
    groups = spectrum.reshape(len(spectrum), -1, _WHITENING_HZ)
    norms = np.sqrt(np.vecdot(groups, groups).real + _TINY)
    return (groups / norms[..., None]).reshape(len(spectrum), -1)


def _band_envelopes(spectrum: Spectrum) -> Values:
    """`[blocks, bands, time]`: the power of each band's analytic signal."""
    signals = (fft.ifft(spectrum[:, low:high], _ENVELOPE_RATE) for low, high in pairwise(_PULSE_EDGES_HZ))
    return np.stack([np.square(np.abs(signal)) for signal in signals], axis=1)


@cache
def _passband() -> Values:
    """Removes an offset, and fades out below the highest frequency."""
    corners_hz, gains = (0, 1, HIGHEST_HZ - _FADE_HZ, HIGHEST_HZ), (0, 1, 1, 0)
    return np.interp(np.arange(HIGHEST_HZ), corners_hz, gains).astype(np.float32)


@cache
def _band_starts(bins: int) -> NDArray[np.intp]:
    """Bands widen towards the top, and each has at least one bin."""
    steps = np.arange(_BANDS)
    return steps + ((steps / _BANDS) ** 1.6 * (bins - _BANDS)).astype(np.intp)
