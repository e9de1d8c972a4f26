"""The arithmetic of the CPU path: unpadded convolution of one tile, directly or by Winograd's method.

Weights are `[out, in, time, frequency]` here, and tiles `[time, frequency, channel]`.
"""

from __future__ import annotations

import platform
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.winograd import Scheme, schemes

# oneDNN with weights packed once. On AMD processors it multiplies twice as fast as the MKL behind `torch.mm`.
USE_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")

# Costs in units of one multiply-add of a large matrix product.
_VECTOR_GAIN = 2 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 1  # of that product, over AVX2
_TRANSFORM_COST = 1.2 * _VECTOR_GAIN  # a multiply-add of a Winograd transform
_VALUE_COST = 14 * _VECTOR_GAIN  # storing and loading a transformed value
_WEIGHT_FETCH_COST = 0.024  # per output row, fetching one weight from memory for about a thousand rows
_MOST_WINOGRAD_WEIGHTS = 40_000_000
_ROWS_PER_WEIGHT_FETCH = 96
_TRANSFORM_COLUMNS = 384  # with more, OpenBLAS would start threads of its own
_WIDE = 256 * 256  # from this many weights on, a call per matrix costs next to nothing


class Kernel(Protocol):
    span: int  # input rows that one output row reads
    quantum: int  # output rows come in multiples of this
    least_rows: int  # with fewer output rows in a call, fetching the weights would dominate
    packs_per_shape: bool  # if so, it should meet only a few tile sizes

    def __call__(self, window: Tensor) -> Tensor: ...


class Product:
    """`rows @ weight.T + bias`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 256) if USE_ONEDNN else weight
        self._bias = bias

    def __call__(self, rows: Tensor) -> Tensor:
        if self._weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise.default(rows, self._weight, self._bias, "none", [], "")
        return F.linear(rows, self._weight, self._bias)


class Unfolded:
    """One matrix product over all the taps, laid side by side. In frequency the taps must span the tile."""

    quantum, least_rows, packs_per_shape = 1, 2 * _ROWS_PER_WEIGHT_FETCH, False

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> None:
        self._taps, self._stride, self._dilation = weight.shape[2], stride, dilation
        self.span = (self._taps - 1) * dilation + 1
        self._product = Product(weight.permute(0, 2, 3, 1).flatten(1), bias)

    def __call__(self, window: Tensor) -> Tensor:
        window = window.view(len(window), 1, -1)
        if self.span == 1 == self._stride:
            return self._product(window)
        rows, width = (window.shape[0] - self.span) // self._stride + 1, window.shape[2]
        taps = window.as_strided((rows, self._taps, width), (self._stride * width, self._dilation * width, 1))
        return self._product(taps.contiguous().view(rows, 1, -1))


class Direct:
    """A channels-last convolution. oneDNN's weight layout depends on the input's shape, so each shape has its own."""

    quantum, least_rows, packs_per_shape = 1, _ROWS_PER_WEIGHT_FETCH, True

    def __init__(
        self, weight: Tensor, bias: Tensor | None, stride: tuple[int, int] = (1, 1), dilation: int = 1, groups: int = 1
    ) -> None:
        self.span = (weight.shape[2] - 1) * dilation + 1
        self._weight, self._bias = weight, bias
        self._stride, self._dilation, self._groups = list(stride), [dilation, 1], groups
        self._packed: dict[tuple[int, int], Tensor] = {}

    def __call__(self, window: Tensor) -> Tensor:
        rows, bins, channels = window.shape
        if bins > 1:
            return self._convolve(window[None], 1)[0]
        # oneDNN blocks along the width, so time goes there.
        result = self._convolve(window.view(1, 1, rows, channels), -1)
        return result.view(result.shape[2], 1, -1)

    def _convolve(self, pixels: Tensor, order: int) -> Tensor:
        image, stride, dilation = pixels.permute(0, 3, 1, 2), self._stride[::order], self._dilation[::order]
        key = (pixels.numel(), torch.get_num_threads())
        geometry = ([0, 0], stride, dilation, self._groups)
        if (weight := self._packed.get(key)) is None:
            weight = (self._weight if order == 1 else self._weight.transpose(2, 3)).contiguous()
            if USE_ONEDNN:
                weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, image.shape)
            self._packed[key] = weight
        if weight.is_mkldnn:
            result = torch.ops.mkldnn._convolution_pointwise.default(
                image, weight, self._bias, *geometry, "none", [], ""
            )
        else:
            result = F.conv2d(image, weight, self._bias, stride, 0, dilation, self._groups)
        return result.permute(0, 2, 3, 1).contiguous()


class Winograd:
    """A stride is folded into the channels, and a dilation of d becomes d interleaved convolutions."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, dilation: int, scheme: Scheme) -> None:
        self._scheme, self._dilation, self._width = scheme, dilation, weight.shape[1] * stride
        self.span = ((scheme.taps - 1) * dilation + 1) * stride
        self.quantum = scheme.outputs * dilation
        self.least_rows = scheme.outputs * _ROWS_PER_WEIGHT_FETCH
        self.packs_per_shape = len(weight) * self._width < _WIDE
        self._outward, filter_transform, self._inward = (
            torch.tensor(m).float().contiguous() for m in scheme.matrices()
        )
        taps = F.pad(weight[..., 0], (0, scheme.taps * stride - weight.shape[2])).unflatten(2, (scheme.taps, stride))
        taps = taps.permute(2, 0, 3, 1).flatten(1)
        bias = None if bias is None else bias / self._outward[0, 0]  # the first product reaches every output alike
        if self.packs_per_shape:
            bias = None if bias is None else F.pad(bias, (0, (scheme.products - 1) * len(bias)))
            self._grouped = Direct((filter_transform @ taps).view(-1, self._width, 1, 1), bias, groups=scheme.products)
        else:
            matrices = ((row @ taps).view(-1, self._width) for row in filter_transform)
            self._products = [Product(matrix, None if index else bias) for index, matrix in enumerate(matrices)]

    def __call__(self, window: Tensor) -> Tensor:
        scheme, phases, width = self._scheme, self._dilation, self._width
        blocks = (window.numel() // width - (scheme.taps - 1) * phases) // self.quantum
        overlapping = window.as_strided(
            (blocks, phases, scheme.inputs, width), (self.quantum * width, width, phases * width, 1)
        )
        if self.packs_per_shape:
            points = torch.empty(blocks, phases, scheme.products, width)
            _transform(self._inward, overlapping, points)
            products = self._grouped(points.view(blocks * phases, 1, -1)).view(blocks, phases, scheme.products, -1)
        else:
            points = torch.empty(scheme.products, blocks, phases, width)
            _transform(self._inward, overlapping, points.permute(1, 2, 0, 3))
            products = torch.stack([product(rows) for product, rows in zip(self._products, points, strict=True)], 2)
        result = torch.empty(blocks, scheme.outputs, phases, products.shape[3])
        _transform(self._outward, products, result.transpose(1, 2))
        return result.view(blocks * self.quantum, 1, -1)


def _transform(matrix: Tensor, blocks: Tensor, out: Tensor) -> None:
    """`matrix @ block` for each block. NumPy takes strided views without copying, but only torch shares the work."""
    if torch.get_num_threads() > 1:
        flat = blocks.flatten(0, 1)
        matrices = matrix.expand(len(flat), -1, -1)
        if out.is_contiguous():
            torch.bmm(matrices, flat, out=out.flatten(0, 1))
        else:
            out.copy_(torch.bmm(matrices, flat).view(out.shape))
        return
    for start in range(0, out.shape[3], _TRANSFORM_COLUMNS):
        columns = np.s_[..., start : start + _TRANSFORM_COLUMNS]
        np.matmul(matrix.numpy(), blocks.numpy()[columns], out=out.numpy()[columns])


def fastest(weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> Kernel:
    """The kernel for a convolution over time alone. Shapes decide, never timings, so results are repeatable."""
    outputs, inputs, size, _ = weight.shape
    folded = inputs * stride
    fetch = _WEIGHT_FETCH_COST if folded * outputs >= _WIDE else 0  # fewer weights stay in the cache

    def cost(scheme: Scheme) -> float:
        multiply = folded * outputs * (1 / scheme.outputs + fetch)
        transform = _TRANSFORM_COST * (folded * scheme.inputs / scheme.outputs + outputs)
        return scheme.products * (multiply + transform + _VALUE_COST * (folded + outputs) / scheme.outputs)

    usable = [s for s in schemes(-(-size // stride)) if s.products * folded * outputs <= _MOST_WINOGRAD_WEIGHTS]
    best = min(usable, key=cost, default=None)
    if best and cost(best) < weight.numel() * (1 + fetch) and 1 in (stride, dilation):
        return Winograd(weight, bias, stride, dilation, best)
    if size == 1 or weight.numel() >= _WIDE:
        return Unfolded(weight, bias, stride, dilation)
    return Direct(weight, bias, (stride, 1), dilation)


def widen_groups(weight: Tensor, groups: int, lanes: int = 16) -> tuple[Tensor, int]:
    """Merge narrow groups into block-diagonal ones that fill a vector register. Returns the new weight and groups."""
    outputs, inputs = weight.shape[0] // groups, weight.shape[1]
    merged = next(
        n for n in range(1, groups + 1) if n == groups or (groups % n == 0 and n * min(inputs, outputs) >= lanes)
    )
    if merged == 1:
        return weight, groups
    blocks = weight.unflatten(0, (-1, merged, outputs))
    dense = torch.einsum("gaoi...,ab->gaobi...", blocks, torch.eye(merged))
    return dense.reshape(weight.shape[0], merged * inputs, *weight.shape[2:]), groups // merged
