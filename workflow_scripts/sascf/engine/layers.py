"""The layers that networks are made of. Each is a record of what it computes; a backend does the computing.

A clip is `[channels, time]`, or `[channels, frequency, time]` in a planar network. Layers are compared and hashed by
identity, so a backend can keep what it has prepared for each one.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

Lengths = NDArray[np.int64]  # of each clip in a batch


class Layer:
    """A step from one signal to another."""


class Chain(Layer):
    """Layers in sequence. An empty chain changes nothing."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers


class Sum(Layer):
    """The sum of branches that read one input. The first branch must compute something: it may not be empty."""

    def __init__(self, *branches: Layer) -> None:
        self.branches = branches


def residual(*layers: Layer) -> Sum:
    """The layers' output plus their input."""
    return Sum(Chain(*layers), Chain())


@dataclass(frozen=True, eq=False)
class AddSide(Layer):
    """Adds a clip's side signal, which is a network's second input, after passing that through `branch`."""

    branch: Layer


@dataclass(frozen=True)
class Padding:
    """Samples added at each end: zeros, or a mirror image. A clip too short to mirror is first extended with zeros."""

    before: int = 0
    after: int = 0
    reflect: bool = False
    complete: Literal["before", "after"] | None = None  # the side that grows until the stride divides the length

    def amounts[Length: (int, Lengths)](self, length: Length, stride: int) -> tuple[Length | int, Length | int]:
        extra = -length % stride
        if self.complete == "before":
            return self.before + extra, self.after
        if self.complete == "after":
            return self.before, self.after + extra
        return self.before, self.after


NO_PADDING = Padding()


@dataclass(frozen=True, eq=False)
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

    @property
    def planar(self) -> bool:
        return self.weight.ndim == 4

    def output_length[Length: (int, Lengths)](self, length: Length) -> Length:
        before, after = self.padding.amounts(length, self.stride)
        span = (self.weight.shape[-1] - 1) * self.dilation + 1
        return (before + length + after - span) // self.stride + 1


@dataclass(frozen=True, eq=False)
class ConvTranspose(Layer):
    """`weight` is `[in, out, time]` or `[in, out / groups, frequency, time]`. The output is not trimmed."""

    weight: Tensor
    bias: Tensor
    stride: int
    groups: int = 1
    bin_stride: int = 1

    @property
    def planar(self) -> bool:
        return self.weight.ndim == 4

    def output_length[Length: (int, Lengths)](self, length: Length) -> Length:
        return (length - 1) * self.stride + self.weight.shape[-1]


@dataclass(frozen=True, eq=False)
class Trim(Layer):
    """Drops samples at both ends, and keeps only the frequency `bins` if they are given."""

    before: int
    after: int
    bins: slice | None = None


class Reshape(Layer):
    """Adds a frequency axis of one bin, or drops it."""


@dataclass(frozen=True, eq=False)
class GroupNorm(Layer):
    """Normalises each group of channels over the whole clip. It follows a convolution or a sum."""

    gain: Tensor
    offset: Tensor
    groups: int
    epsilon: float


class LstmWeights(NamedTuple):
    """One direction of one level. Rows are the input, forget, cell and output gates, in that order."""

    from_input: Tensor
    from_hidden: Tensor
    input_bias: Tensor
    hidden_bias: Tensor


@dataclass(frozen=True, eq=False)
class SkipLstm(Layer):
    """An LSTM's output plus its input, which is repeated for each direction."""

    module: nn.LSTM

    @property
    def directions(self) -> int:
        return 2 if self.module.bidirectional else 1

    def weights(self, level: int, *, backwards: bool) -> LstmWeights:
        suffix = f"_l{level}_reverse" if backwards else f"_l{level}"
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        return LstmWeights(*(getattr(self.module, name + suffix) for name in names))


class Pointwise(Layer):
    """A layer that treats every sample alone."""


class Activation(Pointwise):
    """A pointwise layer that is not linear."""


class Elu(Activation):
    """x where it is positive, and eˣ − 1 elsewhere."""


class Tanh(Activation):
    """The hyperbolic tangent."""


@dataclass(frozen=True)
class LeakyRelu(Activation):
    """x where it is positive, and slope · x elsewhere. Two with one slope are equal."""

    slope: float


@dataclass(frozen=True, eq=False)
class Snake(Activation):
    """x + sin²(αx)/α, with one α per channel."""

    alpha: Tensor

    @property
    def inverse_alpha(self) -> Tensor:
        return (self.alpha + 1e-9).reciprocal()


@dataclass(frozen=True, eq=False)
class ChannelAffine(Pointwise):
    """x · gain + offset, with one of each per channel."""

    gain: Tensor
    offset: Tensor


@dataclass(frozen=True, eq=False)
class Divide(Pointwise):
    divisor: int


ELU = Elu()
TANH = Tanh()
