"""Convolutions on streams of tiles: padding, cutting a clip into windows, and choosing a kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain

import torch
from torch import Tensor

from sascf.engine.backends.cpu import kernels, tiles
from sascf.engine.backends.cpu.tiles import Signal
from sascf.engine.layers import Conv, ConvTranspose
from sascf.engine.phases import as_phases, merge_groups

TILE_VALUES = 160_000  # per thread: small enough for a second-level cache, large enough to hide the cost of a call
_VECTOR_LANES = 16
_LAST_TILE_SIZES = 8  # how many a kernel meets if it packs its weights anew for each
_SIZES_PER_OCTAVE = 16  # and how many any other kernel meets


class StreamedConv:
    def __init__(self, layer: Conv) -> None:
        self._layer = layer
        self._kernels: dict[int, kernels.Kernel] = {}  # by the input's frequency bins

    def __call__(self, signal: Signal) -> Signal:
        layer = self._layer
        before, after = layer.padding.amounts(signal.length, layer.stride)
        padded = tiles.pad(signal, before, after, reflect=layer.padding.reflect)
        length = layer.output_length(signal.length)
        return Signal(length, self._convolve(padded, length))

    def _convolve(self, padded: Iterator[Tensor], length: int) -> Iterator[Tensor]:
        first = next(padded)
        _, bins, channels = first.shape
        if bins not in self._kernels:
            self._kernels[bins] = self._choose_kernel(bins)
        kernel, stride = self._kernels[bins], self._layer.stride
        output_sizes = _tile_sizes(length, self._rows_per_tile(kernel, bins, channels), kernel)
        input_sizes = [size * stride for size in output_sizes]
        windows = tiles.windows(chain([first], padded), input_sizes, overlap=kernel.span - stride)
        outputs = map(kernel, map(self._pad_bins, windows))
        yield from tiles.cut(Signal(length, outputs), 0, length).tiles  # the last tile was rounded up

    def _choose_kernel(self, bins: int) -> kernels.Kernel:
        layer = self._layer
        if not layer.planar:
            return kernels.fastest(layer.weight[..., None], layer.bias, layer.stride, layer.dilation)
        groups = _vector_wide_groups(layer.weight, layer.groups)
        weight = merge_groups(layer.weight.transpose(2, 3), layer.groups, layer.groups // groups)
        padded_bins = layer.bin_padding.before + bins + layer.bin_padding.after
        if groups == 1 and padded_bins == weight.shape[3]:
            # One output bin would leave oneDNN nothing to block along, so it becomes a matrix product.
            return kernels.Unfolded(weight, layer.bias, layer.stride, layer.dilation)
        strides = (layer.stride, layer.bin_stride)
        return kernels.Direct(weight, layer.bias, stride=strides, dilation=layer.dilation, groups=groups)

    def _rows_per_tile(self, kernel: kernels.Kernel, bins: int, channels: int) -> int:
        """As many output rows as fit the cache, unless the kernel needs more to be worth calling."""
        layer = self._layer
        read_per_bin = channels * layer.stride
        written_per_bin = len(layer.weight) // layer.bin_stride
        values_per_row = bins * max(read_per_bin, written_per_bin)
        fitting = TILE_VALUES * torch.get_num_threads() // values_per_row
        worth_a_call = kernel.least_rows * layer.bin_stride // bins
        return max(fitting, worth_a_call, kernel.span)

    def _pad_bins(self, window: Tensor) -> Tensor:
        padding = self._layer.bin_padding
        if not padding.before + padding.after:
            return window
        pieces = tiles.pad_whole(window.transpose(0, 1), padding.before, padding.after, reflect=padding.reflect)
        return torch.cat([piece.transpose(0, 1) for piece in pieces], dim=1)


def _tile_sizes(length: int, rows: int, kernel: kernels.Kernel) -> list[int]:
    """Equal tiles of about `rows` that cover `length`, and a shorter last one.

    oneDNN compiles code for each shape that it meets, so the last tile is rounded up to one of a few sizes. Sizes are
    worked out in blocks, since a kernel makes `quantum` rows at a time.
    """
    blocks_per_tile = math.ceil(rows / kernel.quantum)
    blocks_in_all = math.ceil(length / kernel.quantum)
    full_tiles, blocks_left = divmod(blocks_in_all, blocks_per_tile)
    sizes = [blocks_per_tile] * full_tiles
    if blocks_left:
        if kernel.packs_per_shape:
            step = math.ceil(blocks_per_tile / _LAST_TILE_SIZES)
        else:
            octave_start = 2 ** (blocks_left.bit_length() - 1)
            step = max(octave_start // _SIZES_PER_OCTAVE, 1)
        rounded_up = math.ceil(blocks_left / step) * step
        sizes.append(min(rounded_up, blocks_per_tile))
    return [blocks * kernel.quantum for blocks in sizes]


def _vector_wide_groups(weight: Tensor, groups: int) -> int:
    """How many groups remain once narrow ones are merged until each fills a vector register."""
    group_width = min(weight.shape[0] // groups, weight.shape[1])
    for count in range(1, groups):
        if groups % count == 0 and count * group_width >= _VECTOR_LANES:
            return groups // count
    return 1


class StreamedConvTranspose:
    """Computes the output's phases as channels of an ordinary convolution, and interleaves them."""

    def __init__(self, layer: ConvTranspose) -> None:
        self._layer = layer
        self._groups = _vector_wide_groups(layer.weight, layer.groups)
        self._phases = StreamedConv(as_phases(layer, self._groups))

    def __call__(self, signal: Signal) -> Signal:
        phases = self._phases(signal)
        interleaved = Signal(phases.length * self._layer.stride, map(self._interleave, phases.tiles))
        return tiles.cut(interleaved, 0, self._layer.output_length(signal.length))

    def _interleave(self, tile: Tensor) -> Tensor:
        rows, bins, _ = tile.shape
        stride, bin_stride = self._layer.stride, self._layer.bin_stride
        split = tile.view(rows, bins, self._groups, stride, bin_stride, -1)
        # [row, bin, group, phase, bin phase, channel] → [(row, phase), (bin, bin phase), (group, channel)]
        return split.permute(0, 3, 1, 4, 2, 5).reshape(rows * stride, bins * bin_stride, -1)
