"""Unpadded convolution of one tile, directly or by Winograd's method: choosing which, and packing the weights."""

import math
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from sascf.engine.backends.cpu import products
from sascf.engine.backends.cpu.memory import LINE_VALUES, Floats, aligned_copy, allocate, scratch
from sascf.engine.backends.cpu.products import LANES, ROWS
from sascf.engine.backends.cpu.winograd import Scheme, schemes
from sascf.engine.layers import Conv
from sascf.engine.phases import merge_groups

_PANEL_VALUES = 4096  # of weights, which leaves half of a first-level cache to the inputs
_MOST_WINOGRAD_WEIGHTS = 40_000_000
# How many rows share one reading of the weights, by the number of weights: those that are cached need few.
_ROWS_BY_WEIGHTS = ((250_000, 24), (2_000_000, 48), (math.inf, 96))
# Costs, in multiply-adds of a large matrix product.
_VALUE_COST = 12 * LANES // 16  # of storing a transformed value and loading it again
_FETCH_COST = 10 * LANES // 16  # of fetching a weight that is in no cache


class Kernel(Protocol):
    span: int  # input rows that one output row reads
    quantum: int  # output rows come in multiples of this
    least_rows: int  # with fewer outputs in a call, fetching the weights would dominate
    columns: int  # that it writes: the output channels, and then padding up to whole panels

    def __call__(self, window: Floats, out: Floats) -> None:
        """From `[time, bin, input]` into `[time, bin, column]`."""


class Direct:
    quantum = 1

    def __init__(self, conv: Conv) -> None:
        merged = _groups_to_merge(conv)
        weight = merge_groups(conv.weight, conv.groups, merged)
        matrices = (weight if conv.planar else weight[:, :, None]).permute(3, 2, 1, 0)
        self._conv = conv
        self._weights, first_in_group = _packed(matrices)
        group_of_panel = np.arange(len(first_in_group)) * (conv.groups // merged) // len(first_in_group)
        self._first_inputs = group_of_panel * weight.shape[1] + first_in_group
        self._bias = _padded_bias(conv)
        self.span = (len(matrices) - 1) * conv.dilation + 1
        self.least_rows = _rows_per_reading(self._weights.size)
        self.columns = len(self._bias)

    def __call__(self, window: Floats, out: Floats) -> None:
        conv = self._conv
        products.convolve(
            out, window, self._weights, self._first_inputs, self._bias, conv.stride, conv.dilation, conv.bin_stride
        )


class Winograd:
    """Transforms blocks of the input to points, multiplies each point by its own matrix, and transforms back.

    A stride is folded into the channels, and a dilation of d becomes d interleaved convolutions, called phases.
    """

    def __init__(self, conv: Conv, scheme: Scheme) -> None:
        self._phases = conv.dilation
        self._inputs = conv.weight.shape[1] * conv.stride
        self._bias = np.tile(_padded_bias(conv), self._phases)
        self.columns = len(self._bias) // self._phases
        self._zeros = np.zeros(self._phases * max(self._inputs, self.columns), np.float32)
        self._outward, to_points, self._inward = (np.array(m, np.float32, order="C") for m in scheme.matrices())
        self._weights = _weights_at_points(conv, scheme, torch.from_numpy(to_points))
        self._first_inputs = np.zeros(self.columns // LANES, np.int64)

        blocks = math.ceil(_rows_per_reading(self._weights.size) / self._phases)
        self._rows_at_once = _round_up(blocks * self._phases, math.lcm(ROWS, self._phases))
        self.span = ((scheme.taps - 1) * conv.dilation + 1) * conv.stride
        self.quantum = scheme.outputs * self._phases
        self.least_rows = scheme.outputs * self._rows_at_once

    def __call__(self, window: Floats, out: Floats) -> None:
        products.convolve_by_points(
            out.reshape(-1, self._phases, self.columns),
            window.reshape(-1, self._phases, self._inputs),
            self._weights,
            self._first_inputs,
            self._bias,
            self._zeros,
            self._inward,
            self._outward,
            self._planes("points", self._inputs),
            self._planes("products", self.columns),
        )

    def _planes(self, purpose: str, width: int) -> Floats:
        # A spare cache line keeps the points out of each other's cache sets.
        return scratch(purpose, len(self._inward), self._rows_at_once * width + LINE_VALUES)


def fastest(conv: Conv, expected_rows: float) -> Kernel:
    """The kernel for clips that give about so many output rows. Shapes decide, never timings, so results repeat."""
    outputs, inputs, *_, size = conv.weight.shape
    folded, columns = inputs * conv.stride, _round_up(outputs, LANES)
    if conv.planar or folded % LANES or (conv.stride > 1 and conv.dilation > 1):
        return Direct(conv)

    def multiplying(weights: int, rows: float) -> float:
        """The cost of one row, when a clip has so many of them to multiply by the weights."""
        fetching = _FETCH_COST if weights > _ROWS_BY_WEIGHTS[0][0] else 0
        return weights * (1 + ROWS / 2 / rows + fetching / min(rows, 2 * _rows_per_reading(weights)))

    def cost(scheme: Scheme) -> float:
        """Of one output row."""
        inward = _round_up(scheme.products, ROWS) * scheme.inputs * folded
        outward = _round_up(scheme.outputs, ROWS) * scheme.products * columns
        storing = _VALUE_COST * scheme.products * (folded + columns)
        product = multiplying(scheme.products * folded * columns, expected_rows / scheme.outputs)
        return (inward + outward + storing + product) / scheme.outputs

    candidates = schemes(math.ceil(size / conv.stride))
    small_enough = [scheme for scheme in candidates if scheme.products * folded * columns <= _MOST_WINOGRAD_WEIGHTS]
    best = min(small_enough, key=cost, default=None)
    if best and cost(best) < multiplying(size * inputs * columns, expected_rows):
        return Winograd(conv, best)
    return Direct(conv)


def _groups_to_merge(conv: Conv) -> int:
    """The fewest neighbouring groups whose outputs fill whole panels, or else all of them."""
    outputs = len(conv.weight) // conv.groups
    return math.lcm(outputs, LANES) // outputs if len(conv.weight) % LANES == 0 else conv.groups


def _weights_at_points(conv: Conv, scheme: Scheme, to_points: Tensor) -> Floats:
    """Packed weights for each point. Packing and transforming commute, and there are fewer taps than points."""
    taps = F.pad(conv.weight, (0, scheme.taps * conv.stride - conv.weight.shape[2]))
    by_tap = taps.unflatten(2, (scheme.taps, conv.stride)).permute(2, 3, 1, 0)  # [tap, step in the stride, in, out]
    packed = torch.stack([_in_reading_order(_panels(tap.flatten(0, 1)[None, None])) for tap in by_tap])
    weights = allocate(scheme.products, *packed.shape[1:])
    torch.mm(to_points, packed.flatten(1), out=torch.from_numpy(weights).flatten(1))
    return weights


def _packed(matrices: Tensor) -> tuple[Floats, NDArray[np.int64]]:
    """From `[tap, bin tap, input, output]` to packed weights, and the first input that each panel reads.

    A panel of a grouped convolution meets only some of the inputs, and the zeros of the others are left out.
    """
    panels = _panels(matrices)
    inputs = panels.shape[3]
    is_read = panels.any(dim=(1, 2, 4)).numpy()
    first_read = is_read.argmax(axis=1)
    depth = int((inputs - is_read[:, ::-1].argmax(axis=1) - first_read).max())
    first_inputs = np.minimum(first_read, inputs - depth)
    if depth < inputs:
        runs = [panel[:, :, first : first + depth] for panel, first in zip(panels, first_inputs, strict=True)]
        panels = torch.stack(runs)
    return aligned_copy(_in_reading_order(panels).numpy()), first_inputs


def _panels(matrices: Tensor) -> Tensor:
    """From `[tap, bin tap, input, output]` to `[panel, tap, bin tap, input, lane]`."""
    if missing := -matrices.shape[3] % LANES:
        matrices = F.pad(matrices, (0, missing))
    return matrices.unflatten(3, (-1, LANES)).movedim(3, 0)


def _in_reading_order(panels: Tensor) -> Tensor:
    """Cut into equal chunks of inputs, as few as let a chunk of one panel stay in the cache."""
    _, taps, bin_taps, inputs, _ = panels.shape
    most = max(_PANEL_VALUES // (taps * bin_taps * LANES), 2 * LINE_VALUES)
    depth = max(depth for depth in range(1, most + 1) if inputs % depth == 0)
    return panels.unflatten(3, (-1, depth)).movedim(3, 0)


def _padded_bias(conv: Conv) -> Floats:
    bias = np.zeros(_round_up(len(conv.weight), LANES), np.float32)
    if conv.bias is not None:
        bias[: len(conv.bias)] = conv.bias.numpy()
    return bias


def _rows_per_reading(weights: int) -> int:
    return next(rows for most, rows in _ROWS_BY_WEIGHTS if weights <= most)


def _round_up(count: int, step: int) -> int:
    return count + -count % step
