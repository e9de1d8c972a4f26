"""A pitch tracker without weights: YIN's candidates for every frame at once, then the cheapest path through them."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio
from sascf.voices.base import RATE, Floats, centred_frames

LOWEST_HZ, HIGHEST_HZ = 60, 500

_FRAME, _FFT_SIZE = 640, 1024
_SHORTEST_LAG, _LONGEST_LAG = RATE // HIGHEST_HZ, math.ceil(RATE / LOWEST_HZ)
_CANDIDATES = 5
_SILENCE = 10 ** (-40 / 10)  # of the loudest frame's power: hum in a pause is not voice

# Costs, on the scale of YIN's aperiodicity, where 0 is periodic and 1 is noise.
_UNVOICED_COST = 0.5
_VOICING_CHANGE_COST = 0.35
_JUMP_COST = 1.0  # per octave
_LOW_PITCH_COST = 0.04  # per octave: whatever repeats after one period also does after two


def track_pitch(audio: Audio) -> Floats:
    """The pitch of 16 kHz audio in Hz, or 0 where unvoiced, in frames centred on multiples of 10 ms."""
    frames = centred_frames(audio, _FRAME)
    lags, costs = _candidates(_aperiodicity(frames))
    power = frames.var(axis=1)
    costs[power <= _SILENCE * power.max()] = np.inf
    path = _cheapest_path(np.log2(lags), costs)
    choices_hz = np.pad(RATE / lags, ((0, 0), (0, 1)))  # the last choice is "unvoiced"
    return choices_hz[np.arange(len(path)), path].astype(np.float32)


def _aperiodicity(frames: Floats) -> Floats:
    """YIN's normalised difference, `[frames, lags]`. Each lag uses all of its overlap, so all centre on the frame."""
    lags = np.arange(_LONGEST_LAG + 2)
    spectrum = fft.rfft(frames, _FFT_SIZE)
    correlation = fft.irfft(spectrum.real**2 + spectrum.imag**2)[:, lags]
    energy_before = np.pad(np.square(frames).cumsum(1), ((0, 0), (1, 0)))  # of the first 0, 1, 2, ... samples
    whole_energy = energy_before[:, -1:]
    # The frame without its last `lag` samples is compared with the frame without its first.
    energy_of_both = energy_before[:, _FRAME - lags] + whole_energy - energy_before[:, lags]
    overlap = (_FRAME - lags).astype(np.float32)
    difference = np.maximum(energy_of_both - 2 * correlation, 0) / overlap
    running_mean = difference.cumsum(1) / np.maximum(lags, 1).astype(np.float32)
    return np.divide(difference, running_mean, out=np.ones_like(running_mean), where=running_mean > 0)


def _candidates(aperiodicity: Floats) -> tuple[Floats, Floats]:
    """The fractional lags and costs of each frame's best dips, refined by a parabola."""
    before = aperiodicity[:, _SHORTEST_LAG - 1 : _LONGEST_LAG]
    at = aperiodicity[:, _SHORTEST_LAG : _LONGEST_LAG + 1]
    after = aperiodicity[:, _SHORTEST_LAG + 1 : _LONGEST_LAG + 2]
    curvature = before + after - 2 * at
    is_dip = (at < before) & (at <= after) & (curvature > 0)
    shift = np.divide(before - after, 2 * curvature, out=np.zeros_like(at), where=is_dip)
    lags = np.arange(_SHORTEST_LAG, _LONGEST_LAG + 1, dtype=np.float32) + shift
    depth = at - (before - after) * shift / 4
    costs = np.where(is_dip, depth + _LOW_PITCH_COST * np.log2(lags / _SHORTEST_LAG), np.inf)
    best = np.argpartition(costs, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    return np.take_along_axis(lags, best, 1), np.take_along_axis(costs, best, 1)


def _cheapest_path(octaves: Floats, costs: Floats) -> NDArray[np.intp]:
    """Viterbi's search. The state after the last candidate is "unvoiced"."""
    state_costs = np.pad(costs, ((0, 0), (0, 1)), constant_values=_UNVOICED_COST)
    jump_costs = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])  # [frame, to, from]
    move_costs = np.pad(jump_costs, ((0, 0), (0, 1), (0, 1)), constant_values=_VOICING_CHANGE_COST)
    move_costs[:, -1, -1] = 0  # staying unvoiced
    # Forwards: each move's cost grows, in place, to that of the cheapest path that ends with it.
    path_costs = (move_costs + state_costs[1:, :, None]).astype(np.float64)
    cheapest = state_costs[0]
    for frame_costs in path_costs:
        frame_costs += cheapest
        cheapest = frame_costs.min(1)
    # Backwards: from the cheapest end, follow each state to its best predecessor.
    path = [int(cheapest.argmin())]
    for predecessors in reversed(path_costs.argmin(2).tolist()):
        path.append(predecessors[path[-1]])
    return np.array(path[::-1])
