"""Finding the band that a recording holds, so that its fake can be kept to the same one."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio

_BIN_HZ = 50
_MOST_FRAMES = 100
_CLICK_SHARE = 0.04  # each bin's loudest frames are left out, since a click or a cut fills every band
_TONE_BINS = 9
_LOWEST_EDGE_HZ = 3000  # below a telephone's, an edge belongs to the sound and not to its channel
_HIGHEST_EDGE = 0.9  # of the Nyquist frequency: every resampler rolls off above it
_CLIFF_DB, _CLIFF_HZ = 30, 1000
_ROUNDING_DBFS, _QUIET_CLIFF_DB = -98, 15  # quiet audio cannot fall far before it meets the noise of 16 bits
_DEPTH_DB = 55  # an empty band lies at least this far below the spectrum's peak
_ABOVE_FLOOR_DB = 10
_FADE_HZ = 100


class Band(NamedTuple):
    low_hz: float
    high_hz: float


def band_of(audio: Audio, rate: int, output_rate: int) -> Band | None:
    """The band of narrow audio, or None if it fills all that `output_rate` can hold.

    A low sample rate makes audio narrow, and so does a cliff in its spectrum, as upsampling or lossy coding leaves.
    A spectrum that only slopes, as natural sounds' do, is wide.
    """
    levels_db = _spectrum_db(audio, rate)
    high_hz = _cliff_hz(levels_db[: min(rate, output_rate) // (2 * _BIN_HZ) + 1])
    if high_hz is None and rate >= output_rate:
        return None
    heard = np.flatnonzero(levels_db >= levels_db.max() - _DEPTH_DB)  # a telephone line also lacks the lowest band
    return Band(float(heard[0] * _BIN_HZ), high_hz or rate / 2)


def within_band(fake: Audio, source: Audio, rate: int, band: Band) -> Audio:
    """The fake inside the band, and outside it the source's own faint noise, so that silence gives no hint either."""
    size = fft.next_fast_len(len(fake) + rate // 10, real=True)
    edges_hz = (band.low_hz - _FADE_HZ, band.low_hz, band.high_hz - _FADE_HZ, band.high_hz)
    inside = np.interp(fft.rfftfreq(size, 1 / rate), edges_hz, (0, 1, 1, 0)).astype(np.float32)
    return source + fft.irfft(fft.rfft(fake - source, size) * inside, size)[: len(fake)]


def _spectrum_db(audio: Audio, rate: int) -> NDArray[np.float64]:
    """Welch's estimate, from frames spread over the whole clip. White noise shows its own dBFS in every bin."""
    size = rate // _BIN_HZ
    frames = sliding_window_view(np.pad(audio, (0, max(size - len(audio), 0))), size)
    frames = frames[:: max(size // 2, len(frames) // _MOST_FRAMES)]
    power = np.sort(np.square(np.abs(fft.rfft(frames * _window(size)))), axis=0)
    power = power[: len(power) - int(_CLICK_SHARE * len(power))].mean(axis=0)
    return 10 * np.log10(power.astype(np.float64) + 1e-30)


@cache
def _window(size: int) -> Audio:
    """It leaks next to nothing from loud bands into empty ones."""
    window = np.kaiser(size, 12)
    return (window / np.linalg.norm(window)).astype(np.float32)


def _cliff_hz(levels_db: NDArray[np.float64]) -> float | None:
    """Where the spectrum has fallen steeply to a floor from which it does not rise again."""
    width, first, last = _CLIFF_HZ // _BIN_HZ, _LOWEST_EDGE_HZ // _BIN_HZ, int(_HIGHEST_EDGE * (len(levels_db) - 1))
    if last <= first:
        return None
    loudest_above = np.maximum.accumulate(_without_tones(levels_db)[::-1])[::-1]
    edges = np.arange(first, last + 1)
    typical_below = np.median(sliding_window_view(levels_db, width)[edges - 2 * width], axis=1)  # birdsong is no edge
    drops_db = np.minimum(loudest_above[edges - width], typical_below) - loudest_above[edges]
    is_cliff = (drops_db >= _CLIFF_DB) & (loudest_above[edges] <= levels_db.max() - _DEPTH_DB)
    is_cliff |= (drops_db >= _QUIET_CLIFF_DB) & (np.abs(loudest_above[edges] - _ROUNDING_DBFS) <= 4)
    if not is_cliff.any():
        return None
    floor_db = max(loudest_above[last] + _ABOVE_FLOOR_DB, loudest_above[edges[is_cliff][0]] - _ABOVE_FLOOR_DB)
    return float(edges[np.argmax(loudest_above[edges] <= floor_db)] * _BIN_HZ)


def _without_tones(levels_db: NDArray[np.float64]) -> NDArray[np.float64]:
    """A morphological opening: it removes narrow peaks, such as a whine in an empty band, and moves no edge."""
    for extreme in (np.min, np.max):
        levels_db = extreme(sliding_window_view(np.pad(levels_db, _TONE_BINS // 2, "reflect"), _TONE_BINS), axis=1)
    return levels_db
