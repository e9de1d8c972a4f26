"""Convolutions over time, or over frequency and time. Every network uses these two."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine import kernels, tiles
from sascf.engine.checkpoint import Weights
from sascf.engine.layers import Layer
from sascf.engine.tiles import Signal

TILE_VALUES = 160_000  # per thread: small enough for a second-level cache, large enough to hide the cost of a call
_SHAPES = 8  # of the last tile, where each needs its own packed weights


@dataclass(frozen=True)
class Padding:
    before: int = 0
    after: int = 0
    reflect: bool = False
    complete: Literal["before", "after"] | None = None  # the side that grows until the stride divides the length

    def amounts(self, length: int, stride: int) -> tuple[int, int]:
        extra = -length % stride
        return self.before + extra * (self.complete == "before"), self.after + extra * (self.complete == "after")


NO_PADDING = Padding()


@dataclass
class Conv(Layer):
    """`weight` is `[out, in, time]` or `[out, in / groups, frequency, time]`. Only the latter may have groups."""

    weight: Tensor
    bias: Tensor | None
    padding: Padding = NO_PADDING
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    bin_padding: Padding = NO_PADDING
    bin_stride: int = 1

    def outputs(self, channels: slice) -> Conv:
        """This convolution with only some of its output channels."""
        return replace(
            self, weight=self.weight[channels].clone(), bias=None if self.bias is None else self.bias[channels]
        )

    def stock(self, x: Tensor) -> Tensor:
        pads: tuple[int, ...] = self.padding.amounts(x.shape[-1], self.stride)
        if self.weight.ndim == 4:
            x = _stock_pad(x, (*pads, self.bin_padding.before, self.bin_padding.after), self.padding.reflect)
            strides = (self.bin_stride, self.stride)
            return F.conv2d(x, self.weight, self.bias, strides, 0, (1, self.dilation), self.groups)
        if pads[0] == pads[1] and not self.padding.reflect:
            return F.conv1d(x, self.weight, self.bias, self.stride, pads[0], self.dilation)
        return F.conv1d(
            _stock_pad(x, pads, self.padding.reflect), self.weight, self.bias, self.stride, 0, self.dilation
        )

    def stream(self, signal: Signal) -> Signal:
        before, after = self.padding.amounts(signal.length, self.stride)
        span = (self.weight.shape[-1] - 1) * self.dilation + 1
        length = (before + signal.length + after - span) // self.stride + 1
        return Signal(length, self._convolve(tiles.pad(signal, before, after, reflect=self.padding.reflect), length))

    @cached_property
    def _kernels(self) -> dict[int, kernels.Kernel]:
        return {}

    def _kernel(self, bins: int) -> kernels.Kernel:
        if self.weight.ndim == 3:
            return kernels.fastest(self.weight[..., None], self.bias, self.stride, self.dilation)
        weight, groups = kernels.widen_groups(self.weight.transpose(2, 3), self.groups)
        if groups == 1 and bins + self.bin_padding.before + self.bin_padding.after == weight.shape[3]:
            # One output bin would leave oneDNN nothing to block along, so it becomes a matrix product.
            return kernels.Unfolded(weight, self.bias, self.stride, self.dilation)
        return kernels.Direct(weight, self.bias, (self.stride, self.bin_stride), self.dilation, groups)

    def _convolve(self, padded: Iterator[Tensor], length: int) -> Iterator[Tensor]:
        first = next(padded)
        _, bins, channels = first.shape
        kernel = self._kernels.get(bins) or self._kernels.setdefault(bins, self._kernel(bins))
        row_values = bins * max(channels * self.stride, len(self.weight) // self.bin_stride)
        rows = max(
            TILE_VALUES * torch.get_num_threads() // row_values,
            kernel.least_rows * self.bin_stride // bins,
            kernel.span,
        )
        sizes = [size * self.stride for size in _tile_sizes(length, rows, kernel)]
        windows = tiles.windows(chain([first], padded), sizes, kernel.span - self.stride)
        yield from tiles.cut(Signal(length, map(kernel, map(self._pad_bins, windows))), 0, length).tiles

    def _pad_bins(self, window: Tensor) -> Tensor:
        padding = self.bin_padding
        if not padding.before + padding.after:
            return window
        pieces = tiles.pad_whole(window.transpose(0, 1), padding.before, padding.after, reflect=padding.reflect)
        return torch.cat([piece.transpose(0, 1) for piece in pieces], dim=1)


def _tile_sizes(length: int, rows: int, kernel: kernels.Kernel) -> list[int]:
    """Equal tiles of about `rows`, then a last one. oneDNN compiles code per shape, so that one is rounded up."""
    full = -(-rows // kernel.quantum)
    count, rest = divmod(-(-length // kernel.quantum), full)
    step = -(-full // _SHAPES) if kernel.packs_per_shape else max(1 << rest.bit_length() >> 5, 1)
    last = min(-(-rest // step) * step, full)
    return [size * kernel.quantum for size in [full] * count + [last] if size]


def _stock_pad(x: Tensor, pads: tuple[int, ...], reflect: bool) -> Tensor:
    if not any(pads):
        return x
    if not reflect:
        return F.pad(x, pads)
    extension = max(max(pads[:2]) + 1 - x.shape[-1], 0)
    if not extension:
        return F.pad(x, pads, mode="reflect")
    return F.pad(F.pad(x, (0, extension)), pads, mode="reflect")[..., :-extension]


@dataclass
class ConvTranspose(Layer):
    """`weight` is `[in, out, time]` or `[in, out / groups, frequency, time]`. The output is not trimmed."""

    weight: Tensor
    bias: Tensor
    stride: int
    groups: int = 1
    bin_stride: int = 1

    def stock(self, x: Tensor) -> Tensor:
        if self.weight.ndim == 3:
            return F.conv_transpose1d(x, self.weight, self.bias, self.stride)
        return F.conv_transpose2d(x, self.weight, self.bias, (self.bin_stride, self.stride), groups=self.groups)

    def stream(self, signal: Signal) -> Signal:
        phases = self._phases.stream(signal)
        interleaved = Signal(phases.length * self.stride, map(self._interleave, phases.tiles))
        return tiles.cut(interleaved, 0, (signal.length - 1) * self.stride + self.weight.shape[-1])

    @cached_property
    def _phases(self) -> Conv:
        """The same arithmetic as an ordinary convolution that has one set of output channels per output phase."""
        weight, groups = kernels.widen_groups(self.weight, self.groups)
        planar = weight.ndim == 4
        weight = F.pad(weight if planar else weight[:, :, None], (0, -weight.shape[-1] % self.stride))
        weight = weight.unflatten(3, (-1, self.stride)).unflatten(2, (-1, self.bin_stride)).unflatten(0, (groups, -1))
        # [group, in, out, bin tap, bin phase, tap, phase] → [(group, phase, bin phase, out), in, bin tap, tap]
        weight = weight.permute(0, 6, 4, 2, 1, 3, 5).flatten(0, 3).flip(2, 3)
        bias = self.bias.view(groups, 1, -1).expand(-1, self.stride * self.bin_stride, -1).flatten().contiguous()
        bin_padding, padding = (Padding(taps - 1, taps - 1) for taps in weight.shape[2:])
        return Conv(weight if planar else weight[:, :, 0], bias, padding, groups=groups, bin_padding=bin_padding)

    def _interleave(self, tile: Tensor) -> Tensor:
        rows, bins, _ = tile.shape
        split = tile.view(rows, bins, self._phases.groups, self.stride, self.bin_stride, -1)
        return split.permute(0, 3, 1, 4, 2, 5).reshape(rows * self.stride, bins * self.bin_stride, -1)


@dataclass
class Trim(Layer):
    """Drop samples at both ends, and optionally the lowest and highest frequency bins."""

    before: int
    after: int
    bins: slice | None = None

    def stock(self, x: Tensor) -> Tensor:
        x = x[..., self.before : x.shape[-1] - self.after]
        return x if self.bins is None else x[:, :, self.bins]

    def stream(self, signal: Signal) -> Signal:
        kept = tiles.cut(signal, self.before, signal.length - self.after)
        return kept if self.bins is None else Signal(kept.length, (t[:, self.bins].contiguous() for t in kept.tiles))


def load_conv(
    weights: Weights,
    inputs: int,
    outputs: int,
    size: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    causal: bool = False,
    bias: bool = True,
) -> Conv:
    """A zero-padded convolution over time that keeps the length, divided by the stride."""
    reach = (size - 1) * dilation
    side = -(-(reach + 1 - stride) // 2)
    padding = Padding(reach, 0) if causal else Padding(side, side)
    offset = weights.tensor("bias", outputs) if bias else None
    return Conv(weights.weight(outputs, inputs, size), offset, padding, stride, dilation)


def load_upsampler(weights: Weights, inputs: int, size: int, stride: int, *, causal: bool = False) -> list[Layer]:
    """A transposed convolution that halves the channels, and its trim."""
    conv = ConvTranspose(weights.weight(inputs, inputs // 2, size), weights.tensor("bias", inputs // 2), stride)
    side = -(-(size - stride) // 2)
    return [conv, Trim(0, size - stride) if causal else Trim(side, side)]
