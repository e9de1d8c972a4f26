"""A cheap test of whether a block could be speech, at any level.

From one speech sound to the next, some bands rise while others fall. A tone, hum, click or noise keeps its timbre:
however it is switched or faded, its bands all move the same way. Music and clatter change timbre too, and may pass.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from sascf.audio.signal import Audio
from sascf.audio.spectra import hann
from sascf.features.blocks import RATE, Values

_FRAME_SAMPLES, _HOP_SAMPLES = 640, 240  # 40 ms holds two periods of mains hum
_BAND_EDGES_HZ = np.array([100, 300, 500, 700, 900, 1150, 1400, 1700, 2000, 2400, 2800, 3300, 4000])
_BAND_EDGES = _BAND_EDGES_HZ * _FRAME_SAMPLES // RATE
_MEDIAN_FRAMES = 7  # removes clicks, and steadies noise
_FLOOR_BELOW_BANDS, _FLOOR_BELOW_ALL = 1e-4, 1e-5  # of the loudest band's power, and of the loudest frame's
_MOVE_DB = 5
_FEWEST_MOVED_BANDS = 5  # a gliding tone leaves two bands and enters two
_FEWEST_MOMENTS = 4


def could_be_speech(block: Audio) -> bool:
    """Whether several moments of a one-second block at 16 kHz differ in timbre from another of its moments."""
    levels_db = _band_levels_db(block)
    changes_db = levels_db[:, None] - levels_db[None, :]  # [moments, moments, bands]
    rising = np.count_nonzero(changes_db > _MOVE_DB, axis=2)
    falling = rising.T
    differs = (rising > 0) & (falling > 0) & (rising + falling >= _FEWEST_MOVED_BANDS)
    return bool(np.count_nonzero(differs.any(axis=1)) >= _FEWEST_MOMENTS)


def _band_levels_db(block: Audio) -> Values:
    """`[moments, bands]`, 30 ms apart. A floor hides leakage and rounding noise."""
    frames = sliding_window_view(block, _FRAME_SAMPLES)[::_HOP_SAMPLES]
    power = np.square(np.abs(fft.rfft(frames * hann(_FRAME_SAMPLES))))
    bands = np.add.reduceat(power[:, : _BAND_EDGES[-1]], _BAND_EDGES[:-1], axis=1)
    neighbours = sliding_window_view(bands, _MEDIAN_FRAMES, axis=0)[::2]
    medians = np.sort(neighbours, axis=2)[..., _MEDIAN_FRAMES // 2]
    floor = max(_FLOOR_BELOW_BANDS * medians.max(), _FLOOR_BELOW_ALL * power.sum(axis=1).max(), 1e-20)
    return 10 * np.log10(medians + floor)
