"""Finer features, of what vocoders get wrong: the spectrum's ripple, the regularity of phase, and sharp pulses.

They ignore level, read nothing above 7.4 kHz, where resamplers differ, and look for no particular frame rate.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.spectra import Spectrum, hann, windowed
from sascf.features.blocks import BLOCK_SAMPLES, RATE, Blocks, Values
from sascf.features.pooling import Weights, audible_power

HIGHEST_HZ = 7400  # also a bin of a block's spectrum, since a block lasts one second
_FADE_HZ = 150
_FRAME_SIZES, _LEVEL_SIZE = (128, 512), 512
_BANDS = 16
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
    pieces = [sliding_window_view(signals, size, axis=1)[:, :: size // 4] for size in _FRAME_SIZES]
    frame_values = np.array([_frame_features(own) for own in zip(*pieces, strict=True)])
    values = np.hstack([frame_values, _pulses(spectrum)])
    return values, np.where(audible_power(blocks) > 0, power**2, 0)


def _frame_features(pieces: Sequence[Values]) -> Values:
    """One block's, from its overlapping pieces of each size. So little stays within the cache."""
    from sascf.features.spectrogram_sums import sums_over_time

    levels, regularity = [], []
    for size, own in zip(_FRAME_SIZES, pieces, strict=True):
        sums = sums_over_time(fft.rfft(windowed(own, _window(size))), _bins(size))
        if size == _LEVEL_SIZE:
            levels = [sums.log_power / len(own), np.log(sums.power / len(own))]
        regularity += [
            _band_means(sums.phase_in_time, sums.inner_power),
            _band_means(sums.roughness_in_time, sums.inner_power),
            _band_means(sums.phase_in_frequency[1:-1], sums.power[1:-1]),
            _band_means(sums.roughness_in_frequency[1:-1], sums.power[1:-1]),
        ]
    return np.concatenate([*levels, *regularity])


def _band_means(weighted_by_bin: Values, power_by_bin: Values) -> NDArray[np.floating]:
    starts = _band_starts(len(power_by_bin))
    return np.add.reduceat(weighted_by_bin, starts) / np.add.reduceat(power_by_bin, starts)


def _pulses(spectrum: Spectrum) -> Values:
    """How peaky each band's envelope is against its local level. Vocoders smear the sharp pulses of a voice."""
    envelopes = _band_envelopes(_whitened(spectrum))
    envelopes += _TINY
    blocks, bands, _ = envelopes.shape
    columns = []
    for span in _PULSE_SPANS:
        pieces = envelopes.reshape(blocks, bands, -1, span)
        averager = np.full(span, 1 / span, np.float32)  # a product is quicker than `mean` on short rows
        level = pieces @ averager
        relative = pieces / level[..., None]
        share = level / level.sum(axis=2, keepdims=True)  # of each piece in its band's energy
        peakiness = np.square(relative) @ averager
        depth = _mean_logarithms(relative + np.float32(0.01))
        pulses = np.log(np.vecdot(share, peakiness))
        gaps = np.vecdot(share, depth)
        crest = np.log(peakiness.mean(axis=2))
        columns += [pulses, gaps, crest]
    return np.hstack(columns)


def _mean_logarithms(values: Values) -> Values:
    """Along the last axis, which 8 divides. Products of eight fit float32, and save most of the logarithms."""
    products = values.ravel()
    for _ in range(3):
        products = products[::2] * products[1::2]
    logarithms = np.log(products).reshape(*values.shape[:-1], -1)
    return logarithms @ np.full(logarithms.shape[-1], 1 / values.shape[-1], np.float32)


def _whitened(spectrum: Spectrum) -> Spectrum:
    """Every group of neighbouring bins gets the same energy, so that no strong harmonic rules its band."""
    groups = spectrum.reshape(len(spectrum), -1, _WHITENING_HZ)
    norms = np.sqrt(np.vecdot(groups, groups).real + _TINY)
    return (groups * (1 / norms[..., None])).reshape(len(spectrum), -1)


def _band_envelopes(spectrum: Spectrum) -> Values:
    """`[blocks, bands, time]`: the power of each band's analytic signal."""
    signals = (fft.ifft(spectrum[:, low:high], _ENVELOPE_RATE) for low, high in pairwise(_PULSE_EDGES_HZ))
    return np.stack([np.square(np.abs(signal)) for signal in signals], axis=1)


@cache
def _window(size: int) -> Values:
    return hann(size) / np.linalg.norm(hann(size))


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
