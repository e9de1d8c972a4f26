"""Lowering: from a tree of layers to a list of fused steps.

Much of a codec's time would go on moving signals to memory and back. So a step does one main operation and,
before it stores anything, all the cheap work that follows: in this order, it adds residuals, divides, takes the moments
for a norm, and applies the next layer's activation.
"""

from dataclasses import dataclass, field, replace

import torch

from sascf.engine import layers

MOST_RESIDUALS = 2


@dataclass(frozen=True)
class Input:
    """The operation that brings in the clips, or their side signals."""

    side: bool = False


@dataclass(frozen=True)
class Copy:
    """The operation of a step that is there only for the work which follows an operation."""


@dataclass(frozen=True, eq=False)
class Recurrence:
    """One level of an LSTM. Its source holds what the level's input gives to every gate, for each direction in turn.

    Its residual, if it has one, is added to every direction. It does none of the other work that can follow.
    """

    from_hidden: torch.Tensor  # [direction, (gate, unit), unit]


Operation = Input | Copy | Recurrence | layers.Conv | layers.ConvTranspose | layers.GroupNorm | layers.ChannelAffine


@dataclass
class Output:
    """What the readers of one of a step's two results need. One that nobody reads is not stored."""

    read: bool = False
    in_float32: bool = False  # if only convolutions read it, it is stored in the type that they multiply


@dataclass(eq=False)
class Step:
    operation: Operation
    source: Value | None = None
    residuals: list[Value] = field(default_factory=list)
    divisor: int = 1
    takes_moments: bool = False
    activation: layers.Activation | None = None
    plain: Output = field(default_factory=Output)
    activated: Output = field(default_factory=Output)

    @property
    def reads(self) -> list[Value]:
        return [self.source, *self.residuals] if self.source else []


@dataclass(frozen=True)
class Value:
    """A step's result, before or after its activation. A trim costs nothing: it is only a view of what was stored."""

    step: Step
    activated: bool = False
    trim: layers.Trim | None = None

    @property
    def output(self) -> Output:
        return self.step.activated if self.activated else self.step.plain


@dataclass(frozen=True)
class Graph:
    steps: list[Step]  # each reads only earlier ones
    result: Value


def lower(network: layers.Layer) -> Graph:
    lowering = _Lowering()
    clips = lowering.emit(Input())
    result = lowering.lower(network, clips)
    return Graph(lowering.steps, lowering.read(result, in_float32=True))


class _Lowering:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._sealed: set[Step] = set()  # someone relies on their plain result, so it may not change any more
        self._side: Value | None = None

    def emit(self, operation: Operation, source: Value | None = None) -> Value:
        multiplies = isinstance(operation, layers.Conv | layers.ConvTranspose)
        if source:
            self.read(source, in_float32=not multiplies)
        self.steps.append(Step(operation, source))
        return Value(self.steps[-1])

    def read(self, value: Value, *, in_float32: bool) -> Value:
        value.output.read = True
        value.output.in_float32 |= in_float32
        self._sealed.add(value.step)
        return value

    def lower(self, layer: layers.Layer, x: Value) -> Value:
        match layer:
            case layers.Chain():
                for each in layer.layers:
                    x = self.lower(each, x)
                return x
            case layers.Sum():
                self._sealed.add(x.step)  # every branch must find it as it is now
                total = self.lower(layer.branches[0], x)
                for branch in layer.branches[1:]:
                    total = self._add(total, self.lower(branch, x))
                return total
            case layers.AddSide():
                self._side = self._side or self.emit(Input(side=True))
                return self._add(x, self.lower(layer.branch, self._side))
            case layers.Conv() | layers.ConvTranspose() | layers.ChannelAffine():
                return self.emit(layer, x)
            case layers.GroupNorm():
                return self._normalise(layer, x)
            case layers.SkipLstm():
                return self._recur(layer, x)
            case layers.Activation():
                return self._activate(layer, x)
            case layers.Divide():
                x = x if self._may_change(x) else self.emit(Copy(), x)
                x.step.divisor *= layer.divisor
                return x
            case layers.Trim():
                x = self.emit(Copy(), x) if x.trim else x
                return replace(x, trim=layer)
            case layers.Reshape():
                return x  # a step's signals always have a frequency axis
        raise TypeError(f"{type(layer).__name__} cannot be lowered.")

    def _may_change(self, value: Value) -> bool:
        return _is_whole_result(value) and value.step not in self._sealed

    def _add(self, first: Value, second: Value) -> Value:
        """The step that runs later adds the other's result to its own, if it can."""
        earlier, later = sorted((first, second), key=lambda value: self.steps.index(value.step))
        self.read(earlier, in_float32=True)
        has_room = later.step.divisor == 1 and len(later.step.residuals) < MOST_RESIDUALS
        if not (self._may_change(later) and has_room):
            later = self.emit(Copy(), later)
        later.step.residuals.append(earlier)
        return later

    def _activate(self, activation: layers.Activation, x: Value) -> Value:
        is_free = x.step.activation in (None, activation)
        if x.activated or not is_free or not _can_fuse(x.step):
            x = self.emit(Copy(), x)
        x.step.activation = activation
        self._sealed.add(x.step)
        return replace(x, activated=True)

    def _normalise(self, norm: layers.GroupNorm, x: Value) -> Value:
        if not _is_whole_result(x):
            x = self.emit(Copy(), x)
        x.step.takes_moments = True
        return self.emit(norm, x)

    def _recur(self, lstm: layers.SkipLstm, x: Value) -> Value:
        """What a level's input gives to the gates needs no recurrence, so it is one convolution over all frames."""
        hidden = x
        for level in range(lstm.module.num_layers):
            directions = [lstm.weights(level, backwards=number == 1) for number in range(lstm.directions)]
            to_gates = layers.Conv(
                weight=torch.cat([weights.from_input for weights in directions])[:, :, None],
                bias=torch.cat([weights.input_bias + weights.hidden_bias for weights in directions]),
            )
            recurrence = Recurrence(torch.stack([weights.from_hidden for weights in directions]))
            hidden = self.emit(recurrence, self.emit(to_gates, hidden))
        hidden.step.residuals.append(self.read(x, in_float32=True))
        return hidden


def _can_fuse(step: Step) -> bool:
    return not isinstance(step.operation, Input | Recurrence)


def _is_whole_result(value: Value) -> bool:
    """Whether the value is just what its step computes, so that the step can add to it or take its moments."""
    operation = value.step.operation
    if isinstance(operation, layers.ConvTranspose) and operation.weight.shape[-1] % operation.stride:
        return False  # its last phases run past the end of the clip
    return _can_fuse(value.step) and not value.activated and not value.trim
