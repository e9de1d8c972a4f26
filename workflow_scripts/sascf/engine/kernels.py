"""The arithmetic of the CPU path: unpadded convolution of one tile, directly or by Winograd's method.

Weights are `[out, in, time, frequency]` here, and tiles `[time, frequency, channel]`.
"""

from __future__ import annotations

import platform
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.winograd import Scheme, schemes

# oneDNN with weights packed once. On AMD processors it multiplies twice as fast as the MKL behind `torch.mm`.
USE_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")

# Costs in units of one multiply-add of a large matrix product.
_TRANSFORM_COST = 3.3  # a multiply-add of a Winograd transform
_WEIGHT_FETCH_COST = 0.024  # per output row, fetching one weight from memory for about a thousand rows
_MOST_WINOGRAD_WEIGHTS = 40_000_000
_ROWS_PER_WEIGHT_FETCH = 96


class Kernel(Protocol):
    span: int  # input rows that one output row reads
    quantum: int  # output rows come in multiples of this
    least_rows: int  # with fewer output rows in a call, fetching the weights would dominate

    def __call__(self, window: Tensor) -> Tensor: ...


class Direct:
    quantum = 1
    least_rows = _ROWS_PER_WEIGHT_FETCH

    def __init__(
        self, weight: Tensor, bias: Tensor | None, stride: tuple[int, int] = (1, 1), dilation: int = 1, groups: int = 1
    ) -> None:
        self.span = (weight.shape[2] - 1) * dilation + 1
        self._weight, self._bias = weight, bias
        self._stride, self._dilation, self._groups = list(stride), [dilation, 1], groups

    def __call__(self, window: Tensor) -> Tensor:
        rows, bins, channels = window.shape
        weight = self._weight
        if bins == 1:  # oneDNN blocks along the width, so time goes there
            image = window.view(1, 1, rows, channels).permute(0, 3, 1, 2)
            stride, dilation = self._stride[::-1], self._dilation[::-1]
            weight = weight if weight.is_mkldnn else weight.transpose(2, 3)
        else:
            image = window[None].permute(0, 3, 1, 2)
            stride, dilation = self._stride, self._dilation
        if USE_ONEDNN:
            geometry = ([0, 0], stride, dilation, self._groups)
            if not weight.is_mkldnn:
                weight = torch.ops.mkldnn._reorder_convolution_weight(weight.contiguous(), *geometry, image.shape)
                self._weight = weight
            result = torch.ops.mkldnn._convolution_pointwise.default(image, weight, self._bias, *geometry, "none", [], "")
        else:
            result = F.conv2d(image, weight, self._bias, stride, 0, dilation, self._groups)
        return result[0].permute((2, 1, 0) if bins == 1 else (1, 2, 0)).contiguous()


class Winograd:
    """A stride is folded into the channels, and a dilation of d becomes d interleaved convolutions."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, dilation: int, scheme: Scheme) -> None:
        self._scheme, self._dilation = scheme, dilation
        self.span = ((scheme.taps - 1) * dilation + 1) * stride
        self.quantum = scheme.outputs * dilation
        self.least_rows = scheme.outputs * _ROWS_PER_WEIGHT_FETCH
        self._outward, filter_transform, self._inward = (torch.tensor(m).float().contiguous() for m in scheme.matrices())
        taps = F.pad(weight[..., 0], (0, scheme.taps * stride - weight.shape[2])).unflatten(2, (scheme.taps, stride))
        self._width = weight.shape[1] * stride
        products = filter_transform @ taps.permute(2, 0, 3, 1).flatten(1)
        if bias is not None:  # the first product reaches every output alike
            bias = F.pad(bias / self._outward[0, 0], (0, (scheme.products - 1) * len(bias)))
        self._multiply = Direct(products.view(-1, self._width, 1, 1), bias, groups=scheme.products)

    def __call__(self, window: Tensor) -> Tensor:
        scheme, phases, width = self._scheme, self._dilation, self._width
        steps = window.numel() // width - (scheme.taps - 1) * phases
        blocks = steps // self.quantum
        count = blocks * phases
        overlapping = window.as_strided(
            (blocks, phases, scheme.inputs, width), (self.quantum * width, width, phases * width, 1)
        ).reshape(count, scheme.inputs, width)
        points = torch.bmm(self._inward.expand(count, -1, -1), overlapping)
        products = self._multiply(points.view(count, 1, -1)).view(count, scheme.products, -1)
        result = torch.bmm(self._outward.expand(count, -1, -1), products)
        return result.view(blocks, phases, scheme.outputs, -1).transpose(1, 2).reshape(steps, 1, -1)


def fastest(weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> Kernel:
    """The kernel for a convolution over time alone. Shapes decide, never timings, so results are repeatable."""
    outputs, inputs, size, _ = weight.shape
    folded = inputs * stride

    def cost(scheme: Scheme) -> float:
        multiply = folded * outputs * (1 / scheme.outputs + _WEIGHT_FETCH_COST)
        transform = _TRANSFORM_COST * (folded * scheme.inputs / scheme.outputs + outputs)
        return scheme.products * (multiply + transform)

    usable = [s for s in schemes(-(-size // stride)) if s.products * folded * outputs <= _MOST_WINOGRAD_WEIGHTS]
    best = min(usable, key=cost, default=None)
    if best is None or cost(best) > weight.numel() * (1 + _WEIGHT_FETCH_COST) or (stride > 1 and dilation > 1):
        return Direct(weight, bias, (stride, 1), dilation)
    return Winograd(weight, bias, stride, dilation, best)


def widen_groups(weight: Tensor, groups: int, lanes: int = 16) -> tuple[Tensor, int]:
    """Merge narrow groups into block-diagonal ones that fill a vector register. Returns the new weight and groups."""
    outputs, inputs = weight.shape[0] // groups, weight.shape[1]
    merged = next(n for n in range(1, groups + 1) if n == groups or (groups % n == 0 and n * min(inputs, outputs) >= lanes))
    if merged == 1:
        return weight, groups
    blocks = weight.unflatten(0, (-1, merged, outputs))
    dense = torch.einsum("gaoi...,ab->gaobi...", blocks, torch.eye(merged))
    return dense.reshape(weight.shape[0], merged * inputs, *weight.shape[2:]), groups // merged
