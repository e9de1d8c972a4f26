"""Unpadded convolution of one tile, directly or by Winograd's method: choosing which, and packing the weights."""

import math
from dataclasses import dataclass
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
    least_places: int  # in time and frequency. With fewer outputs in a call, fetching the weights would dominate
    columns: int  # that it writes: the output channels, and then padding up to whole panels

    def __call__(self, window: Floats, out: Floats) -> None:
        """From `[time, bin, input]` into `[time, bin, column]`."""


@dataclass(frozen=True)
class Panels:
    """A convolution's weights, cut into panels of neighbouring outputs.

    A panel of a grouped convolution meets only some of the inputs, and the zeros of the others are left out.
    """

    weights: Tensor  # [panel, tap, bin tap, input, lane]
    first_inputs: NDArray[np.int64]  # [panel]
    bias: Floats  # [column]

    @classmethod
    def of(cls, conv: Conv) -> Panels:
        merged = _groups_to_merge(conv)
        weight = merge_groups(conv.weight, conv.groups, merged)
        outputs, inputs = weight.shape[:2]
        matrices = (weight if conv.planar else weight[:, :, None]).permute(3, 2, 1, 0)
        if outputs % LANES:
            matrices = F.pad(matrices, (0, -outputs % LANES))
        panels = matrices.unflatten(3, (-1, LANES)).movedim(3, 0)
        first_in_group = np.zeros(len(panels), np.int64)
        if conv.planar:
            panels, first_in_group = _without_unread_inputs(panels)
        group_of_panel = np.arange(len(panels)) * (conv.groups // merged) // len(panels)
        bias = np.zeros(len(panels) * LANES, np.float32)
        if conv.bias is not None:
            bias[:outputs] = conv.bias.numpy()
        return cls(panels, group_of_panel * inputs + first_in_group, bias)


class Direct:
    quantum = 1

    def __init__(self, conv: Conv, panels: Panels) -> None:
        self._steps = (conv.stride, conv.dilation, conv.bin_stride)
        self._weights = aligned_copy(_in_reading_order(panels.weights).numpy())
        self._first_inputs, self._bias = panels.first_inputs, panels.bias
        self.span = (conv.weight.shape[-1] - 1) * conv.dilation + 1
        self.least_places = _rows_per_reading(self._weights.size)
        self.columns = len(panels.bias)

    def __call__(self, window: Floats, out: Floats) -> None:
        products.convolve(out, window, self._weights, self._first_inputs, self._bias, *self._steps)


class Winograd:
    """Transforms blocks of the input to points, multiplies each point by its own weights, and transforms back.

    The steps within a stride count as further inputs. A dilation of d makes d interleaved convolutions, which count as
    bins.
    """

    def __init__(self, conv: Conv, panels: Panels, scheme: Scheme) -> None:
        self._stride, self._dilation, self._bin_stride = conv.stride, conv.dilation, conv.bin_stride
        self._outward, to_points, self._inward = (np.array(m, np.float32, order="C") for m in scheme.matrices())
        self._weights = _weights_at_points(panels.weights, conv.stride, torch.from_numpy(to_points))
        self._first_inputs, self._bias = panels.first_inputs, panels.bias
        self._rows_at_once = _rows_per_reading(self._weights.size)
        self.span = ((scheme.taps - 1) * conv.dilation + 1) * conv.stride
        self.quantum = scheme.outputs * conv.dilation
        self.least_places = scheme.outputs * self._rows_at_once
        self.columns = len(panels.bias)

    def __call__(self, window: Floats, out: Floats) -> None:
        window = window.reshape(-1, self._stride, self._dilation * window.shape[1], window.shape[2])
        out = out.reshape(-1, self._dilation * out.shape[1], self.columns)
        bins, read, written = out.shape[1], window[0].size, out[0].size
        blocks = math.ceil(self._rows_at_once / bins)
        if bins < self._rows_at_once:
            blocks = _round_up(blocks, ROWS)
        # A spare cache line keeps the points out of each other's cache sets.
        products.convolve_by_points(
            out,
            window,
            self._weights,
            self._first_inputs,
            np.tile(self._bias, bins),
            np.zeros(max(read, written), np.float32),
            self._inward,
            self._outward,
            scratch("points", len(self._inward), blocks * read + LINE_VALUES),
            scratch("products", len(self._inward), blocks * written + LINE_VALUES),
            self._bin_stride,
        )


def fastest(conv: Conv, expected_rows: float) -> Kernel:
    """The kernel for clips that give about so many output rows. Shapes decide, never timings, so results repeat."""
    panels = Panels.of(conv)
    size, columns = conv.weight.shape[-1], len(panels.bias)
    weights_per_tap = panels.weights.numel() // size
    new_inputs = conv.weight.shape[1] * conv.groups * conv.stride * conv.bin_stride  # for each output
    if (new_inputs // conv.bin_stride) % LANES or (conv.dilation > 1 and (conv.stride > 1 or conv.planar)):
        return Direct(conv, panels)

    def multiplying(weights: int, rows: float) -> float:
        """The cost of one row, when a clip has so many of them to multiply by the weights."""
        fetching = _FETCH_COST if weights > _ROWS_BY_WEIGHTS[0][0] else 0
        return weights * (1 + ROWS / 2 / rows + fetching / min(rows, 2 * _rows_per_reading(weights)))

    def weights_of(scheme: Scheme) -> int:
        return scheme.products * conv.stride * weights_per_tap

    def cost(scheme: Scheme) -> float:
        """Of one output row."""
        inward = _round_up(scheme.products, ROWS) * scheme.inputs * new_inputs
        outward = _round_up(scheme.outputs, ROWS) * scheme.products * columns
        storing = _VALUE_COST * scheme.products * (new_inputs + columns)
        product = multiplying(weights_of(scheme), expected_rows / scheme.outputs)
        return (inward + outward + storing + product) / scheme.outputs

    candidates = [each for each in schemes(math.ceil(size / conv.stride)) if weights_of(each) <= _MOST_WINOGRAD_WEIGHTS]
    best = min(candidates, key=cost, default=None)
    if best and cost(best) < multiplying(size * weights_per_tap, expected_rows):
        return Winograd(conv, panels, best)
    return Direct(conv, panels)


def _groups_to_merge(conv: Conv) -> int:
    """The fewest neighbouring groups whose outputs fill whole panels, or else all of them."""
    outputs = len(conv.weight) // conv.groups
    return math.lcm(outputs, LANES) // outputs if len(conv.weight) % LANES == 0 else conv.groups


def _without_unread_inputs(panels: Tensor) -> tuple[Tensor, NDArray[np.int64]]:
    """Equally long runs of inputs that hold all of each panel's weights, and where each run starts."""
    inputs = panels.shape[3]
    is_read = panels.any(dim=(1, 2, 4)).numpy()
    first_read, unread_at_end = is_read.argmax(axis=1), is_read[:, ::-1].argmax(axis=1)
    depth = int((inputs - unread_at_end - first_read).max())
    starts = np.minimum(first_read, inputs - depth)
    return torch.stack(
        [panel[:, :, start : start + depth] for panel, start in zip(panels, starts, strict=True)]
    ), starts


def _weights_at_points(panels: Tensor, stride: int, to_points: Tensor) -> Floats:
    """Packed weights for each point. Packing and transforming commute, and there are fewer taps than points."""
    if missing_taps := -panels.shape[1] % stride:
        panels = F.pad(panels, (0, 0, 0, 0, 0, 0, 0, missing_taps))
    packed = torch.stack([_in_reading_order(steps) for steps in panels.split(stride, dim=1)])
    weights = allocate(len(to_points), *packed.shape[1:])
    torch.mm(to_points, packed.flatten(1), out=torch.from_numpy(weights).flatten(1))
    return weights


def _in_reading_order(panels: Tensor) -> Tensor:
    """Cut into equal chunks of inputs, as few as let a chunk of one panel stay in the cache."""
    _, taps, bin_taps, inputs, _ = panels.shape
    most = max(_PANEL_VALUES // (taps * bin_taps * LANES), 2 * LINE_VALUES)
    depth = max(depth for depth in range(1, most + 1) if inputs % depth == 0)
    return panels.unflatten(3, (-1, depth)).movedim(3, 0)


def _rows_per_reading(weights: int) -> int:
    return next(rows for most, rows in _ROWS_BY_WEIGHTS if weights <= most)


def _round_up(count: int, step: int) -> int:
    return count + -count % step
