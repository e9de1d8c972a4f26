# mypy: disable-error-code="no-untyped-def"
"""The cheap work on a tile, each kind in one pass: activations, a norm's two halves, and an LSTM's gates.

Tiles are flat here. A source and its target are never the same array, or the loops could not use vectors.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy import float32

from sascf.compiling import compiled, compiled_sum, inlined
from sascf.engine import layers
from sascf.engine.backends.cpu.memory import Floats
from sascf.engine.sine import SINE_SQUARED

TileFunction = Callable[[Floats, Floats], object]  # from a source into a target

_SINE_SQUARED = tuple(map(float32, SINE_SQUARED))
_POWER_OF_TWO = tuple(float32(math.log(2) ** n / math.factorial(n)) for n in range(7, 0, -1))  # (2ʳ − 1) / r
_LOG2_E = float32(math.log2(math.e))
_SATURATED = float32(60)  # powers of two beyond this change no result, and their squares are still finite
_ROUNDER = float32(1.5 * 2**23)  # adding it leaves the nearest whole number in a float's lowest bits
_EXPONENT_SHIFT, _EXPONENT_OF_ONE = 23, 127
_ZERO, _ONE, _TWO = float32(0), float32(1), float32(2)
_LONG_RUN = 1024  # values in a loop that is worth starting


def activation_function(activation: layers.Activation) -> TileFunction:
    match activation:
        case layers.Elu():
            return _elu
        case layers.Tanh():
            return np.tanh
        case layers.LeakyRelu(slope):
            return lambda source, target: _leaky_relu(source, target, float32(slope))
        case layers.Snake():
            half_turns = _repeated(activation.alpha.numpy() / math.pi)
            gains = _repeated(activation.inverse_alpha.numpy())
            return lambda source, target: _snake(source, target, half_turns, gains)
    raise TypeError(f"The CPU backend cannot run {type(activation).__name__}.")


def affine_function(gain: Floats, offset: Floats, centre: Floats) -> TileFunction:
    """`(x − centre) · gain + offset`, with one of each per channel."""
    gains, offsets, centres = _repeated(gain), _repeated(offset), _repeated(centre)
    return lambda source, target: _affine(source, target, gains, offsets, centres)


def _repeated(per_channel: Floats) -> Floats:
    """For many rows, so that a narrow layer too has long loops."""
    return np.tile(per_channel.astype(float32), math.ceil(_LONG_RUN / len(per_channel)))


@inlined
def _polynomial(coefficients, x):
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inlined
def _expm1(x):
    """eˣ − 1, precise also near zero. NaN stays NaN."""
    power = x * _LOG2_E
    power = -_SATURATED if power < -_SATURATED else power
    power = _SATURATED if power > _SATURATED else power
    rounded = float32(power + _ROUNDER)
    rest = power - (rounded - _ROUNDER)
    two_to_the_whole = np.int32((rounded.view(np.int32) + _EXPONENT_OF_ONE) << _EXPONENT_SHIFT).view(float32)
    return two_to_the_whole * (rest * _polynomial(_POWER_OF_TWO, rest)) + (two_to_the_whole - _ONE)


@inlined
def _sigmoid(x):
    return _ONE / (_TWO + _expm1(-x))


@inlined
def _tanh(x):
    grown = _expm1(x + x)
    return grown / (grown + _TWO)


@compiled
def _elu(source, target):
    for index in range(min(len(source), len(target))):
        x = source[index]
        negative_side = _expm1(x)
        target[index] = x if x > _ZERO else negative_side


@compiled
def _leaky_relu(source, target, slope):
    for index in range(min(len(source), len(target))):
        x = source[index]
        target[index] = x if x > _ZERO else x * slope


@compiled
def _snake(source, target, half_turns, gains):
    for start in range(0, min(len(source), len(target)), len(gains)):
        inputs, outputs = source[start:], target[start:]
        for index in range(min(len(inputs), len(outputs), len(gains), len(half_turns))):
            # sin² repeats every half turn, so only the distance to the nearest whole one counts.
            angle = inputs[index] * half_turns[index]
            distance = angle - np.rint(angle)
            square = distance * distance
            outputs[index] = inputs[index] + _polynomial(_SINE_SQUARED, square) * (square * gains[index])


@compiled
def _affine(source, target, gains, offsets, centres):
    for start in range(0, min(len(source), len(target)), len(gains)):
        inputs, outputs = source[start:], target[start:]
        for index in range(min(len(inputs), len(outputs), len(gains), len(offsets), len(centres))):
            outputs[index] = (inputs[index] - centres[index]) * gains[index] + offsets[index]


@compiled_sum
def moments(tile):
    """From `[row, group, value]` to `[sum or sum of squares, group]`. In float32 an offset would drown the variance."""
    rows, groups, width = tile.shape
    result = np.zeros((2, groups))
    for row in range(rows):
        for group in range(groups):
            total = squares = 0.0
            for index in range(width):
                x = np.float64(tile[row, group, index])
                total += x
                squares += x * x
            result[0, group] += total
            result[1, group] += squares
    return result


@compiled
def lstm_cell(given, recurrent, hidden, cell):
    """One time step of `[clip, unit]`, from the input's and the state's shares of the gates, `[clip, (gate, unit)]`."""
    clips, width = hidden.shape
    if min(len(given), len(recurrent), len(cell)) < clips or min(given.shape[1], recurrent.shape[1]) < 4 * width:
        raise ValueError("The arrays of an LSTM do not fit each other.")
    for clip in range(clips):
        gates = given[clip, : 4 * width] + recurrent[clip, : 4 * width]
        entering, forgetting = gates[:width], gates[width : 2 * width]
        candidate, leaving = gates[2 * width : 3 * width], gates[3 * width :]
        memory, output = cell[clip], hidden[clip]
        for unit in range(min(width, len(memory))):
            memory[unit] = _sigmoid(forgetting[unit]) * memory[unit] + _sigmoid(entering[unit]) * _tanh(candidate[unit])
            output[unit] = _sigmoid(leaving[unit]) * _tanh(memory[unit])
