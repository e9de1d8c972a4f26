"""What the kernels take. Triton passes a named tuple's fields at run time, and compiles a dataclass in."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor


class View(NamedTuple):
    """`[clip, row, bin, channel]`, contiguous within a row. Strides count values."""

    data: Tensor
    clip_stride: int
    row_stride: int

    @classmethod
    def of(cls, tensor: Tensor) -> View:
        return cls(tensor, tensor.stride(0), tensor.stride(1))


class Ending(NamedTuple):
    """The work that follows a step's operation. The code for whatever is None is left out of the kernel."""

    first_residual: View | None
    second_residual: View | None
    scale: float
    plain: View | None
    moments: View | None  # [clip, tile of rows, sum or sum of squares, column]
    activated: View | None
    slope: float  # of a leaky ReLU
    alpha: Tensor | None  # of a Snake


class LstmState(NamedTuple):
    """Each is `[direction, clip, unit]`. A step reads one state and writes another, so its threads cannot race."""

    hidden: Tensor
    cell: Tensor


@dataclass(frozen=True)
class ConvShape:
    """The part of a convolution's geometry that its kernel is compiled for.

    Taps, stride, dilation and padding in time are left to run time, so that the layers of one width share a kernel.
    """

    inputs: int
    outputs: int
    reflect: bool
    complete: str  # as `Padding.complete`, or empty
    planar: bool
    bin_taps: int
    bin_stride: int
    bins_before: int
    phases: int  # a transposed convolution makes this many output rows from each of its own
    bin_phases: int
    dot_precision: str  # Triton's name for how float32 is multiplied

    @property
    def columns(self) -> int:
        """Of the matrix product, in the order (phase, bin phase, output channel)."""
        return self.phases * self.bin_phases * self.outputs
