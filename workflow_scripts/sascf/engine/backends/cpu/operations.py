"""The main operations of the steps that work tile by tile: convolutions with their padding, norms, and copies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sascf.engine.backends.cpu import convolution, pointwise
from sascf.engine.backends.cpu.memory import Floats, scratch
from sascf.engine.backends.cpu.signals import Reader, Shape
from sascf.engine.layers import ChannelAffine, Conv, ConvTranspose, GroupNorm
from sascf.engine.phases import as_phases


class Operation(ABC):
    """Makes any range of one clip's output rows from its source."""

    shape: Shape  # of the output
    quantum = 1  # a range starts and ends at multiples of this, even past the end of the clip
    least_rows = 1  # in a range that is worth computing

    def __init__(self, source: Reader) -> None:
        self.source = source
        self.shape = source.shape
        self.values_per_row = source.shape.bins * source.shape.channels  # that it reads or writes, whichever is more

    def fetch(self, stop: int) -> None:
        """Get ready to compute the rows up to `stop`."""
        self.source.fetch(stop)

    @abstractmethod
    def compute(self, start: int, out: Floats) -> None:
        """Fill `out` with the rows from `start` on. Several threads may do so at once."""

    def release(self, start: int) -> None:
        """The rows before this one are done."""
        self.source.release(start)


class Copy(Operation):
    def compute(self, start: int, out: Floats) -> None:
        out[...] = self.source.rows(start, start + len(out))


class Rescaling(Operation):
    """An affine map or a group norm. A norm waits for its whole source."""

    def __init__(self, source: Reader, layer: ChannelAffine | GroupNorm) -> None:
        super().__init__(source)
        self._layer = layer
        self._function: pointwise.TileFunction | None = None

    def fetch(self, stop: int) -> None:
        self._function = self._function or self._measure()
        self.source.fetch(stop)

    def compute(self, start: int, out: Floats) -> None:
        assert self._function
        self._function(self.source.rows(start, start + len(out)).ravel(), out.ravel())

    def _measure(self) -> pointwise.TileFunction:
        layer = self._layer
        gain, offset = layer.gain.numpy(), layer.offset.numpy()
        if isinstance(layer, ChannelAffine):
            return pointwise.affine_function(gain, offset, centre=np.zeros_like(gain))
        assert self.source.maker  # the lowering puts a step that takes moments before every norm
        group_channels = self.shape.channels // layer.groups
        mean, mean_square = self.source.maker.moments() / (self.shape.length * self.shape.bins * group_channels)
        spread = np.sqrt(np.maximum(mean_square - mean**2, 0) + layer.epsilon)
        return pointwise.affine_function(gain / spread.repeat(group_channels), offset, mean.repeat(group_channels))


@dataclass(frozen=True)
class PackedConv:
    """Either kind of convolution, ready for any clip."""

    layer: Conv | ConvTranspose
    conv: Conv  # the layer itself, or its polyphase form
    kernel: convolution.Kernel
    phases: int = 1  # a transposed convolution makes this many output rows from each of the kernel's
    bin_phases: int = 1

    @classmethod
    def of(cls, layer: Conv | ConvTranspose, expected_rows: float) -> PackedConv:
        if isinstance(layer, Conv):
            return cls(layer, layer, convolution.fastest(layer, expected_rows))
        conv = as_phases(layer, groups=1)
        return cls(layer, conv, convolution.fastest(conv, expected_rows / layer.stride), layer.stride, layer.bin_stride)


class Convolution(Operation):
    def __init__(self, source: Reader, packed: PackedConv) -> None:
        super().__init__(source)
        conv = packed.conv
        self._packed, self._kernel = packed, packed.kernel
        self._before, self._after = conv.padding.amounts(source.shape.length, conv.stride)
        self._padded_bins = conv.bin_padding.before + source.shape.bins + conv.bin_padding.after
        self._kernel_bins = (self._padded_bins - conv.weight.shape[2]) // conv.bin_stride + 1 if conv.planar else 1
        self._columns = len(conv.weight)
        self.shape = Shape(
            length=packed.layer.output_length(source.shape.length),
            bins=self._kernel_bins * packed.bin_phases,
            channels=self._columns // (packed.phases * packed.bin_phases),
        )
        read_per_row = self.values_per_row * conv.stride // packed.phases
        self.values_per_row = max(read_per_row, self.shape.bins * self.shape.channels)
        self.quantum = self._kernel.quantum * packed.phases
        self.least_rows = self._kernel.least_places * packed.phases // self._kernel_bins

    def fetch(self, stop: int) -> None:
        mirrored_rows = self._before + 1
        self.source.fetch(max(self._first_read(stop - 1) + self._kernel.span, mirrored_rows))

    def release(self, start: int) -> None:
        first_mirrored = self.source.shape.length - 1 - self._after
        self.source.release(min(self._first_read(start), first_mirrored))

    def compute(self, start: int, out: Floats) -> None:
        packed = self._packed
        window = self._window(self._first_read(start), self._first_read(start + len(out) - 1) + self._kernel.span)
        rows, bins, columns = len(out) // packed.phases, self._kernel_bins, self._columns
        if columns == self._kernel.columns and 1 in (bins, packed.phases):  # the kernel's order is the output's
            self._kernel(window, out.reshape(rows, bins, columns))
            return
        result = scratch("unarranged", rows, bins, self._kernel.columns)
        self._kernel(window, result)
        by_phase = result[..., :columns].reshape(rows, bins, packed.phases, -1).swapaxes(1, 2)
        out.reshape(by_phase.shape)[...] = by_phase

    def _first_read(self, output_row: int) -> int:
        return output_row // self._packed.phases * self._packed.conv.stride - self._before

    def _window(self, start: int, stop: int) -> Floats:
        """These rows of the padded source. Inside the clip, and with no bins to pad, they need no copy."""
        length, bins, channels = self.source.shape
        if start >= 0 and stop <= length and self._padded_bins == bins:
            return np.ascontiguousarray(self.source.rows(start, stop))
        conv = self._packed.conv
        window = scratch("window", stop - start, self._padded_bins, channels)
        first_bin = conv.bin_padding.before
        self._fill_rows(window[:, first_bin : first_bin + bins], start)
        for place in (*range(first_bin), *range(first_bin + bins, self._padded_bins)):
            mirrored = first_bin + _reflected(place - first_bin, bins - 1)
            window[:, place] = window[:, mirrored] if conv.bin_padding.reflect else 0
        return window

    def _fill_rows(self, window: Floats, start: int) -> None:
        length = self.source.shape.length
        stop = start + len(window)
        first, end = min(max(start, 0), stop), max(min(stop, length), start)
        if first < end:
            window[first - start : end - start] = self.source.rows(first, end)
        window[: first - start] = 0
        window[max(first, end) - start :] = 0
        if self._packed.conv.padding.reflect and (start < 0 or stop > length):
            outside = np.r_[start : min(0, stop), max(length, start) : min(length + self._after, stop)]
            # A clip too short to mirror counts as extended with zeros.
            mirrored = _reflected(outside, max(length - 1, self._before, self._after))
            outside, mirrored = outside[mirrored < length], mirrored[mirrored < length]
            if len(mirrored):
                lowest, highest = int(mirrored.min()), int(mirrored.max())
                window[outside - start] = self.source.rows(lowest, highest + 1)[mirrored - lowest]


def _reflected(index: int | NDArray[np.int64], last: int) -> NDArray[np.int64]:
    return last - np.abs(last - np.abs(index))
