"""Running a lowered graph on a CPU: wire each clip's steps together, and let the last one pull tiles through all."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from sascf.engine import graph, layers
from sascf.engine.backends.cpu import operations
from sascf.engine.backends.cpu.memory import Floats
from sascf.engine.backends.cpu.operations import PackedConv
from sascf.engine.backends.cpu.recurrence import PackedRecurrence
from sascf.engine.backends.cpu.signals import Reader, Shape, Signal
from sascf.engine.backends.cpu.stages import Ending, Stage

_TYPICAL_FRAMES = 300  # of a clip, where a network's rate is lowest


class Program:
    """A network with its weights packed."""

    def __init__(self, network: layers.Layer) -> None:
        self._graph = graph.lower(network)
        steps = self._graph.steps
        rates = _relative_rates(steps)
        lowest_rate = min(rates.values())
        groups = {
            step.source.step: step.operation.groups
            for step in steps
            if step.source and isinstance(step.operation, layers.GroupNorm)
        }
        self._endings = {step: Ending.of(step, groups.get(step, 0)) for step in steps}
        self._convs: dict[graph.Step, PackedConv] = {}
        self._recurrences: dict[graph.Step, PackedRecurrence] = {}
        for step in steps:
            if isinstance(step.operation, layers.Conv | layers.ConvTranspose):
                self._convs[step] = PackedConv.of(step.operation, _TYPICAL_FRAMES * rates[step] / lowest_rate)
            elif isinstance(step.operation, graph.Recurrence):
                self._recurrences[step] = PackedRecurrence(step.operation)

    def run(self, clips: Sequence[Tensor], sides: Sequence[Tensor]) -> list[Floats]:
        """Each clip's result, as `[time, frequency, channel]`."""
        wirings = [_Wiring(self._graph) for _ in clips]
        for step in self._graph.steps:
            if isinstance(step.operation, graph.Input):
                for wiring, clip in zip(wirings, sides if step.operation.side else clips, strict=True):
                    wiring.give(step, _time_first(clip))
            elif step in self._recurrences:
                self._recur(step, wirings)
            else:
                for wiring in wirings:
                    source, *residuals = wiring.take(step)
                    stage = Stage(step, self._operation(step, source), residuals, self._endings[step])
                    wiring.connect(step, stage, stage.plain, stage.activated)
        return [wiring.take(None)[0].whole() for wiring in wirings]

    def _operation(self, step: graph.Step, source: Reader) -> operations.Operation:
        if step in self._convs:
            return operations.Convolution(source, self._convs[step])
        if isinstance(step.operation, layers.GroupNorm | layers.ChannelAffine):
            return operations.Rescaling(source, step.operation)
        return operations.Copy(source)

    def _recur(self, step: graph.Step, wirings: list[_Wiring]) -> None:
        """It needs every clip whole, so all that comes before it is computed now."""
        gates, skips = [], []
        for wiring in wirings:
            source, *residuals = wiring.take(step)
            gates.append(source.whole())
            skips += [residual.whole() for residual in residuals]
        for wiring, output in zip(wirings, self._recurrences[step].run(gates, skips), strict=True):
            wiring.give(step, output)


class _Wiring:
    """The readers of one clip's signals, until their steps take them.

    A signal gets all its readers at once, so that it forgets no row that a later step will need.
    """

    def __init__(self, lowered: graph.Graph) -> None:
        self._values: dict[graph.Step | None, list[graph.Value]] = {step: step.reads for step in lowered.steps}
        self._values[None] = [lowered.result]
        self._uses: dict[graph.Step, list[tuple[graph.Step | None, int]]] = {step: [] for step in lowered.steps}
        for reader, values in self._values.items():
            for place, value in enumerate(values):
                self._uses[value.step].append((reader, place))
        self._waiting: dict[tuple[graph.Step | None, int], Reader] = {}

    def connect(self, step: graph.Step, maker: Stage | None, plain: Signal | None, activated: Signal | None) -> None:
        for reader, place in self._uses[step]:
            value = self._values[reader][place]
            signal = activated if value.activated else plain
            assert signal  # the lowering marks every output that is read
            self._waiting[reader, place] = Reader(maker, signal, value.trim)

    def give(self, step: graph.Step, whole: Floats) -> None:
        self.connect(step, None, Signal(Shape(*whole.shape), whole), None)

    def take(self, step: graph.Step | None) -> list[Reader]:
        """Those of a step's source and residuals. None stands for the caller, who reads the result."""
        return [self._waiting.pop((step, place)) for place in range(len(self._values[step]))]


def _time_first(clip: Tensor) -> Floats:
    planar = clip if clip.ndim == 3 else clip[:, None]
    return np.ascontiguousarray(planar.detach().numpy().T)


def _relative_rates(steps: list[graph.Step]) -> dict[graph.Step, float]:
    """Each step's output rows for one row of the input. A side signal's steps are too narrow for this to matter."""
    rates: dict[graph.Step, float] = {}
    on_the_side: set[graph.Step] = set()
    for step in steps:
        rates[step] = rates[step.source.step] if step.source else 1.0
        if step.operation == graph.Input(side=True) or (step.source and step.source.step in on_the_side):
            if step.residuals:  # here it joins the clip
                rates[step] = rates[step.residuals[0].step]
            else:
                on_the_side.add(step)
        elif isinstance(step.operation, layers.Conv):
            rates[step] /= step.operation.stride
        elif isinstance(step.operation, layers.ConvTranspose):
            rates[step] *= step.operation.stride
    return rates
