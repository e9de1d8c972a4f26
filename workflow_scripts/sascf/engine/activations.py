"""Layers that treat every sample alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.layers import Layer
from sascf.engine.tiles import Signal

Function = Callable[[Tensor], Tensor]


class Pointwise(Layer):
    def __init__(self, on_batch: Function, on_tile: Function | None = None) -> None:
        self._on_batch, self._on_tile = on_batch, on_tile or on_batch

    def stock(self, x: Tensor) -> Tensor:
        return self._on_batch(x)

    def stream(self, signal: Signal) -> Signal:
        return Signal(signal.length, map(self._on_tile, signal.tiles))


_LOG2_E, _ONE = torch.tensor(math.log2(math.e)), torch.tensor(1.0)


def _elu_on_tile(x: Tensor) -> Tensor:
    # Five passes over a cached tile take half the time of the expm1 inside `F.elu`.
    negative_side = x.clamp(max=0).mul_(_LOG2_E).exp2_().sub_(_ONE)
    return torch.clamp(negative_side, min=x, out=negative_side)


ELU = Pointwise(F.elu, _elu_on_tile)
TANH = Pointwise(torch.tanh)


def leaky_relu(slope: float) -> Pointwise:
    return Pointwise(partial(F.leaky_relu, negative_slope=slope))


def channel_affine(gain: Tensor, offset: Tensor) -> Pointwise:
    return Pointwise(lambda x: x * gain[:, None] + offset[:, None], lambda x: x * gain + offset)


# sin²(πr) = r² · P(r²) on |r| ≤ 1/2, to float32 rounding. Highest power first.
_SINE_SQUARED = (
    np.polynomial.Chebyshev.interpolate(lambda u: (np.pi * np.sinc(np.sqrt(u))) ** 2, 5, domain=[0, 0.25])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)


def snake(alpha: Tensor) -> Pointwise:
    """x + sin²(αx)/α, with one α per channel."""
    inverse = (alpha + 1e-9).reciprocal()
    half_turns = alpha / math.pi
    highest, second, *lower = (inverse * float(coefficient) for coefficient in _SINE_SQUARED)

    def on_batch(x: Tensor) -> Tensor:
        return x + inverse[:, None] * torch.sin(alpha[:, None] * x).pow(2)

    def on_tile(x: Tensor) -> Tensor:
        # A polynomial, because `torch.sin` takes a slow path on AMD processors.
        squared = x * half_turns
        series = squared.round()
        squared.sub_(series).mul_(squared)
        torch.addcmul(second, highest, squared, out=series)
        for coefficient in lower:
            torch.addcmul(coefficient, series, squared, out=series)
        return torch.addcmul(x, series, squared, out=series)

    return Pointwise(on_batch, on_tile)
