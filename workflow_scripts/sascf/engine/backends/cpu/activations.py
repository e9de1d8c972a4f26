"""Pointwise layers on tiles. Each makes a new tile, since its input may be shared."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine import layers
from sascf.engine.backends.cpu.tiles import Signal
from sascf.engine.sine import SINE_SQUARED

_LOG2_E = torch.tensor(math.log2(math.e))
_ONE = torch.tensor(1.0)


class StreamedPointwise:
    def __init__(self, layer: layers.Pointwise) -> None:
        self._on_tile = _tile_function(layer)

    def __call__(self, signal: Signal) -> Signal:
        return Signal(signal.length, map(self._on_tile, signal.tiles))


def _tile_function(layer: layers.Pointwise) -> Callable[[Tensor], Tensor]:
    match layer:
        case layers.Elu():
            return _elu
        case layers.Tanh():
            return torch.tanh
        case layers.LeakyRelu():
            return partial(F.leaky_relu, negative_slope=layer.slope)
        case layers.Snake():
            return _Snake(layer)
        case layers.ChannelAffine():
            return partial(_affine, layer)
        case layers.Divide():
            return partial(torch.div, other=layer.divisor)
    raise TypeError(f"The CPU backend cannot run {type(layer).__name__}.")


def _elu(x: Tensor) -> Tensor:
    # Five passes over a cached tile take half the time of the expm1 inside `F.elu`.
    negative_side = x.clamp(max=0).mul_(_LOG2_E).exp2_().sub_(_ONE)
    return torch.clamp(negative_side, min=x, out=negative_side)


def _affine(layer: layers.ChannelAffine, x: Tensor) -> Tensor:
    return x * layer.gain + layer.offset


class _Snake:
    """Snake by a polynomial, because `torch.sin` takes a slow path on AMD processors."""

    def __init__(self, layer: layers.Snake) -> None:
        self._half_turns = layer.alpha / math.pi
        self._coefficients = [layer.inverse_alpha * coefficient for coefficient in SINE_SQUARED]

    def __call__(self, x: Tensor) -> Tensor:
        # sin² repeats every half turn, so only the distance to the nearest whole one counts.
        angle = x * self._half_turns
        nearest = angle.round()
        distance = angle.sub_(nearest)
        squared = distance.mul_(distance)
        # Horner's rule, in a buffer that is already in the cache.
        highest, second, *lower = self._coefficients
        series = torch.addcmul(second, highest, squared, out=nearest)
        for coefficient in lower:
            torch.addcmul(coefficient, series, squared, out=series)
        return torch.addcmul(x, series, squared, out=series)
