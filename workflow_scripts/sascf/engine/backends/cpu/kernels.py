"""The arithmetic of the CPU path: unpadded convolution of one tile, directly or by Winograd's method.

Weights are `[out, in, time, frequency]` here, and tiles `[time, frequency, channel]`.
"""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.backends.cpu import onednn
from sascf.engine.backends.cpu.winograd import Scheme, schemes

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
        self._weight = onednn.pack_matrix(weight) if onednn.usable() else weight
        self._bias = bias

    def __call__(self, rows: Tensor) -> Tensor:
        if self._weight.is_mkldnn:
            return onednn.linear(rows, self._weight, self._bias)
        return F.linear(rows, self._weight, self._bias)


class Unfolded:
    """One matrix product over all the taps, laid side by side. In frequency the taps must span the tile."""

    quantum = 1
    least_rows = 2 * _ROWS_PER_WEIGHT_FETCH
    packs_per_shape = False

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> None:
        self._taps, self._stride, self._dilation = weight.shape[2], stride, dilation
        self.span = (self._taps - 1) * dilation + 1
        self._product = Product(weight.permute(0, 2, 3, 1).flatten(1), bias)

    def __call__(self, window: Tensor) -> Tensor:
        window = window.view(len(window), 1, -1)
        if self.span == 1 and self._stride == 1:
            return self._product(window)
        rows = (len(window) - self.span) // self._stride + 1
        width = window.shape[2]
        taps = window.as_strided((rows, self._taps, width), (self._stride * width, self._dilation * width, 1))
        return self._product(taps.contiguous().view(rows, 1, -1))


class Direct:
    """A channels-last convolution. oneDNN's weight layout depends on the input's shape, so each shape has its own."""

    quantum = 1
    least_rows = _ROWS_PER_WEIGHT_FETCH
    packs_per_shape = True

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        *,
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
        groups: int = 1,
    ) -> None:
        self.span = (weight.shape[2] - 1) * dilation + 1
        self._weight, self._bias = weight, bias
        self._time_down = onednn.Geometry([0, 0], list(stride), [dilation, 1], groups)
        self._time_across = onednn.Geometry([0, 0], list(reversed(stride)), [1, dilation], groups)
        self._packed: dict[tuple[int, int], Tensor] = {}

    def __call__(self, window: Tensor) -> Tensor:
        rows, bins, channels = window.shape
        if bins > 1:
            return self._convolve(window[None], time_across=False)[0]
        # oneDNN blocks along an image's width, so time goes there.
        result = self._convolve(window.view(1, 1, rows, channels), time_across=True)
        return result.view(result.shape[2], 1, -1)

    def _convolve(self, pixels: Tensor, *, time_across: bool) -> Tensor:
        image = pixels.permute(0, 3, 1, 2)
        geometry = self._time_across if time_across else self._time_down
        key = (pixels.numel(), torch.get_num_threads())
        if key not in self._packed:
            weight = (self._weight.transpose(2, 3) if time_across else self._weight).contiguous()
            self._packed[key] = onednn.pack_filters(weight, geometry, image.shape) if onednn.usable() else weight
        weight = self._packed[key]
        if weight.is_mkldnn:
            result = onednn.convolve(image, weight, self._bias, geometry)
        else:
            result = F.conv2d(image, weight, self._bias, **geometry._asdict())
        return result.permute(0, 2, 3, 1).contiguous()


class Winograd:
    """Transforms blocks of the input to points, multiplies each point by its own matrix, and transforms back.

    A stride is folded into the channels, and a dilation of d becomes d interleaved convolutions, called phases.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, dilation: int, scheme: Scheme) -> None:
        self._scheme = scheme
        self._phases = dilation
        self._width = weight.shape[1] * stride
        self.span = ((scheme.taps - 1) * dilation + 1) * stride
        self.quantum = scheme.outputs * dilation
        self.least_rows = scheme.outputs * _ROWS_PER_WEIGHT_FETCH
        self.packs_per_shape = len(weight) * self._width < _WIDE
        transforms = [torch.tensor(matrix).float().contiguous() for matrix in scheme.matrices()]
        self._outward, filter_transform, self._inward = transforms

        taps = F.pad(weight[..., 0], (0, scheme.taps * stride - weight.shape[2]))
        taps = taps.unflatten(2, (scheme.taps, stride))
        taps = taps.permute(2, 0, 3, 1).flatten(1)  # [tap, (out, step within the stride, in)]
        if bias is not None:
            bias = bias / self._outward[0, 0]  # it joins the first product, which reaches every output alike
        if self.packs_per_shape:  # small matrices share one call, as the groups of a convolution
            if bias is not None:
                bias = F.pad(bias, (0, (scheme.products - 1) * len(bias)))
            stacked = (filter_transform @ taps).view(-1, self._width, 1, 1)
            self._grouped = Direct(stacked, bias, groups=scheme.products)
        else:
            self._products = []
            for index, row in enumerate(filter_transform):
                matrix = (row @ taps).view(-1, self._width)
                self._products.append(Product(matrix, bias if index == 0 else None))

    def __call__(self, window: Tensor) -> Tensor:
        scheme, phases, width = self._scheme, self._phases, self._width
        rows = window.numel() // width
        blocks = (rows - (scheme.taps - 1) * phases) // self.quantum
        overlapping = window.as_strided(
            size=(blocks, phases, scheme.inputs, width), stride=(self.quantum * width, width, phases * width, 1)
        )
        if self.packs_per_shape:
            points = torch.empty(blocks, phases, scheme.products, width)
            _transform(self._inward, overlapping, points)
            products = self._grouped(points.view(blocks * phases, 1, -1)).view(blocks, phases, scheme.products, -1)
        else:
            points = torch.empty(scheme.products, blocks, phases, width)
            _transform(self._inward, overlapping, points.permute(1, 2, 0, 3))
            products = torch.stack([product(point) for product, point in zip(self._products, points, strict=True)], 2)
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
        """Of one output row."""
        multiplying = folded * outputs * (1 / scheme.outputs + fetch)
        transforming = _TRANSFORM_COST * (folded * scheme.inputs / scheme.outputs + outputs)
        storing = _VALUE_COST * (folded + outputs) / scheme.outputs
        return scheme.products * (multiplying + transforming + storing)

    candidates = schemes(math.ceil(size / stride)) if stride == 1 or dilation == 1 else []
    small_enough = [scheme for scheme in candidates if scheme.products * folded * outputs <= _MOST_WINOGRAD_WEIGHTS]
    best = min(small_enough, key=cost, default=None)
    direct_cost = weight.numel() * (1 + fetch)
    if best and cost(best) < direct_cost:
        return Winograd(weight, bias, stride, dilation, best)
    if size == 1 or weight.numel() >= _WIDE:
        return Unfolded(weight, bias, stride, dilation)
    return Direct(weight, bias, stride=(stride, 1), dilation=dilation)
