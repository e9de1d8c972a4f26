"""BS.1770 integrated loudness, for DAC's two loudness steps.

It gives exactly what pyloudnorm's `Meter` does, with that library's filters. The meter itself cannot serve a pool of
threads: it holds Python's lock so long that they could not feed a GPU, and it swaps the global warning filters.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyloudnorm.iirfilter import IIRfilter

from sascf.audio.signal import Audio

_BLOCK_S = 0.4
_STEP = 0.25  # of a block
_ABSOLUTE_GATE_LUFS, _RELATIVE_GATE_DB = -70.0, -10.0


def integrated_lufs(audio: Audio, rate: int) -> float:
    """For mono audio of 0.4 s or more. It is minus infinity if no block is louder than −70 LUFS."""
    powers = _block_powers(_k_weighted(audio, rate), rate)
    levels = _lufs(powers)
    audible = levels > _ABSOLUTE_GATE_LUFS
    if not audible.any():
        return -math.inf
    relative_gate = _lufs(powers[audible].mean()) + _RELATIVE_GATE_DB
    return float(_lufs(powers[audible & (levels > relative_gate)].mean()))


def _k_weighted(audio: Audio, rate: int) -> NDArray[np.float64]:
    head = IIRfilter(G=4.0, Q=1 / np.sqrt(2), fc=1500.0, rate=rate, filter_type="high_shelf")
    low_cut = IIRfilter(G=0.0, Q=0.5, fc=38.0, rate=rate, filter_type="high_pass")
    return low_cut.apply_filter(head.apply_filter(audio.astype(np.float64)))


def _block_powers(weighted: NDArray[np.float64], rate: int) -> NDArray[np.float64]:
    squares = np.square(weighted)
    count = round((len(weighted) / rate - _BLOCK_S) / (_BLOCK_S * _STEP)) + 1
    positions = np.arange(count) * _STEP  # in blocks
    starts = (_BLOCK_S * positions * rate).astype(int)
    stops = (_BLOCK_S * (positions + 1) * rate).astype(int)
    sums = np.array([squares[start:stop].sum() for start, stop in zip(starts, stops, strict=True)])
    return sums * (1 / (_BLOCK_S * rate))


def _lufs(power: ArrayLike) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):  # digital silence
        return -0.691 + 10 * np.log10(power)
