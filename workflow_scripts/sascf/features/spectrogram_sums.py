# mypy: disable-error-code="no-untyped-def"
"""The fine features' sums over a spectrogram, in compiled loops. NumPy would need thirty passes for them.

A bend is a second difference: the cosine of the phase's, or the size of the log power's. It is weighted by power, so
that speech counts for more than the scene behind it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from sascf.audio.spectra import Spectrum
from sascf.compiling import compiled, inlined
from sascf.features.blocks import Values

_FLOOR = float32(1e-4)  # of the mean power: hides the rounding noise of a quiet 16-bit recording
_LN_2 = float32(math.log(2))
_ROOT_HALF_BITS, _FRACTION_BITS = int(float32(math.sqrt(0.5)).view(np.int32)), 23
_ONE, _TWO, _THIRD, _FIFTH, _SEVENTH = map(float32, (1, 2, 1 / 3, 1 / 5, 1 / 7))


class Sums(NamedTuple):
    """Each is a sum over the frames, for every bin."""

    power: Values
    log_power: Values
    inner_power: Values  # without the first and last frames, which have no bend in time
    phase_in_time: Values
    roughness_in_time: Values
    phase_in_frequency: Values  # these two mean nothing in the first and last bins
    roughness_in_frequency: Values


def sums_over_time(frames: Spectrum, bins: int) -> Sums:
    """`frames` is `[frame, bin]` from a real FFT, of which the first `bins` count."""
    return Sums(*_sums(frames.view(float32))[:, :bins])


@inlined
def _log(x):
    """For a positive, normal float. Unlike `math.log`, it lets a loop use vectors."""
    bits = float32(x).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF_BITS) >> _FRACTION_BITS
    near_one = np.int32(bits - (exponent << _FRACTION_BITS)).view(float32)
    # ln m = 2 artanh((m − 1) / (m + 1)), by its series.
    ratio = (near_one - _ONE) / (near_one + _ONE)
    square = ratio * ratio
    series = _ONE + square * (_THIRD + square * (_FIFTH + square * _SEVENTH))
    return float32(np.int32(exponent)) * _LN_2 + _TWO * ratio * series


@inlined
def _add_bends(phase_sums, roughness_sums, planes, frame, frame_step, bin_step):
    """Of one frame, between the neighbours that lie those steps before and after each bin."""
    power, logarithm, real, imaginary = planes
    before, after = frame - frame_step, frame + frame_step
    for index in range(len(phase_sums)):
        own = index + 1
        lower, higher = own - bin_step, own + bin_step
        # cos(a + c − 2b) is the dot product of the points at the angles a + c and 2b.
        outer = _product(real[before, lower], imaginary[before, lower], real[after, higher], imaginary[after, higher])
        doubled = _product(real[frame, own], imaginary[frame, own], real[frame, own], imaginary[frame, own])
        phase_sums[index] += power[frame, own] * (outer[0] * doubled[0] + outer[1] * doubled[1])
    for index in range(len(roughness_sums)):
        own = index + 1
        bend = logarithm[before, own - bin_step] + logarithm[after, own + bin_step] - _TWO * logarithm[frame, own]
        roughness_sums[index] += power[frame, own] * abs(bend)


@inlined
def _product(a_real, a_imaginary, b_real, b_imaginary):
    return a_real * b_real - a_imaginary * b_imaginary, a_real * b_imaginary + a_imaginary * b_real


@compiled
def _sums(parts):
    """`parts` has each bin's real and imaginary part side by side. The result's rows are in the order of `Sums`."""
    count, width = len(parts), parts.shape[1] // 2 - 1  # without the last bin, a row is whole vectors
    padded = np.zeros((4, count, width + 2), float32)  # so that every bin has two neighbours
    planes = power, logarithm, real, imaginary = padded[0], padded[1], padded[2], padded[3]
    for frame in range(count):
        for index in range(width):
            x, y = parts[frame, 2 * index], parts[frame, 2 * index + 1]
            power[frame, index + 1] = own_power = x * x + y * y + _FLOOR
            scale = _ONE / np.sqrt(own_power)
            real[frame, index + 1], imaginary[frame, index + 1] = x * scale, y * scale
        for index in range(width):
            logarithm[frame, index + 1] = _log(power[frame, index + 1])

    sums = np.zeros((7, width), float32)
    in_time, in_frequency = (sums[3], sums[4]), (sums[5], sums[6])
    for frame in range(count):
        for index in range(width):
            sums[0, index] += power[frame, index + 1]
        for index in range(width):
            sums[1, index] += logarithm[frame, index + 1]
        _add_bends(*in_frequency, planes, frame, 0, 1)
        if 0 < frame < count - 1:
            _add_bends(*in_time, planes, frame, 1, 0)
            for index in range(width):
                sums[2, index] += power[frame, index + 1]
    return sums


_sums(np.zeros((1, 2), float32))  # loads the machine code now, so that forked jobs find it ready
