"""Running a lowered graph on one ragged batch: for each step, allocate its outputs and launch its kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from triton import cdiv

from sascf.engine import graph, layers
from sascf.engine.backends.base import Clips
from sascf.engine.backends.cuda import kernels, ragged
from sascf.engine.backends.cuda.arguments import Ending, LstmState, View
from sascf.engine.backends.cuda.ragged import Lengths, Ragged
from sascf.engine.backends.cuda.tiling import Card, Tile
from sascf.engine.backends.cuda.weights import Arithmetic, PackedConv

Launcher = Callable[[Any, tuple[int, ...]], Callable[..., object]]  # from a kernel and a grid to what takes arguments

_MOMENTS_AT_ONCE = 1024


@dataclass(frozen=True)
class _Moments:
    """The partial sums that a step leaves for the norm after it."""

    data: Tensor  # [clip, tile of rows, sum or sum of squares, column]
    rows: Lengths  # of each clip in that step's kernel
    rows_per_tile: int


@dataclass(frozen=True)
class _Stored:
    """What a step has left in memory."""

    plain: Ragged | None
    activated: Ragged | None = None
    moments: _Moments | None = None


class Program:
    """A network made ready for one card and one arithmetic."""

    def __init__(self, network: layers.Layer, arithmetic: Arithmetic, card: Card) -> None:
        self.graph = graph.lower(network)
        self.arithmetic = arithmetic
        self.card = card
        self.convs: dict[graph.Step, PackedConv] = {}
        self.recurrent_weights: dict[graph.Step, Tensor] = {}
        self.last_reader: dict[graph.Step, graph.Step] = {}
        for step in self.graph.steps:
            if isinstance(step.operation, layers.Conv | layers.ConvTranspose):
                self.convs[step] = PackedConv.of(step.operation, arithmetic)
            elif isinstance(step.operation, graph.Recurrence):
                self.recurrent_weights[step] = step.operation.from_hidden.mT.contiguous().to(arithmetic.dtype)
            for value in step.reads:
                self.last_reader[value.step] = step

    def run(self, clips: Clips, sides: Clips, launcher: Launcher) -> list[Tensor]:
        return _Run(self, clips, sides, launcher).result().clips()


class _Run:
    """The state of one batch on its way through a program."""

    def __init__(self, program: Program, clips: Clips, sides: Clips, launcher: Launcher) -> None:
        self._program = program
        self._clips, self._sides = clips, sides
        self._launcher = launcher
        self._device = clips[0].device
        self._stored: dict[graph.Step, _Stored] = {}
        self._uploaded: dict[bytes, Tensor] = {}

    def result(self) -> Ragged:
        for step in self._program.graph.steps:
            self._stored[step] = self._compute(step)
            for value in step.reads:
                if self._program.last_reader[value.step] is step:
                    self._stored.pop(value.step, None)  # its memory is free for the next step
        return self._read(self._program.graph.result)

    def _compute(self, step: graph.Step) -> _Stored:
        if step.source is None:
            clips = self._sides if step.operation == graph.Input(side=True) else self._clips
            return _Stored(Ragged.of(clips, self._dtype(step.plain)))
        source = self._read(step.source)
        if step in self._program.convs:
            return self._convolve(step, source)
        if step in self._program.recurrent_weights:
            return self._recur(step, source)
        return self._rescale(step, source, self._stored[step.source.step].moments)

    def _convolve(self, step: graph.Step, source: Ragged) -> _Stored:
        packed = self._program.convs[step]
        conv, shape = packed.conv, packed.shape
        value_bytes = max(packed.matrix.itemsize, source.data.itemsize)
        taps = len(packed.matrix)
        tile = self._program.card.conv_tile(
            inputs=shape.inputs, columns=shape.columns, taps=taps, value_bytes=value_bytes
        )
        times = conv.output_length(source.lengths)
        bins = packed.bins(source.bins)
        size = (len(times), int(times.max()) * shape.phases, bins * shape.bin_phases, shape.outputs)
        stored = self._allocate(
            step, size, packed.layer.output_length(source.lengths), rows=times * bins, columns=shape.columns, tile=tile
        )
        self._launcher(kernels.convolve, _grid(times * bins, shape.columns, tile))(
            source=source.view,
            lengths=self._upload(source.lengths),
            weights=packed.matrix,
            bias=packed.bias,
            taps=taps,
            stride=conv.stride,
            dilation=conv.dilation,
            before=conv.padding.before,
            after=conv.padding.after,
            input_bins=source.bins,
            bins=bins,
            ending=self._ending(step, stored),
            activation=type(step.activation).__name__,
            shape=shape,
            **_launch_options(tile),
        )
        return stored

    def _rescale(self, step: graph.Step, source: Ragged, moments: _Moments | None) -> _Stored:
        """A norm, an affine map or a copy."""
        operation = step.operation
        gain = offset = statistics = None
        groups = 1
        if isinstance(operation, layers.GroupNorm | layers.ChannelAffine):
            gain, offset = operation.gain, operation.offset
        if isinstance(operation, layers.GroupNorm) and moments:
            statistics, groups = self._statistics(operation, moments), operation.groups
        tile = self._program.card.pointwise_tile(source.channels)
        rows = source.lengths * source.bins
        size = (len(rows), int(source.lengths.max()), source.bins, source.channels)
        stored = self._allocate(step, size, source.lengths, rows=rows, columns=source.channels, tile=tile)
        self._launcher(kernels.rescale, _grid(rows, source.channels, tile))(
            source=source.view,
            lengths=self._upload(source.lengths),
            bins=source.bins,
            statistics=statistics,
            gain=gain,
            offset=offset,
            ending=self._ending(step, stored),
            activation=type(step.activation).__name__,
            channels=source.channels,
            groups=groups,
            **_launch_options(tile),
        )
        return stored

    def _statistics(self, norm: layers.GroupNorm, moments: _Moments) -> Tensor:
        """`[clip, group, mean or inverse spread]`."""
        clips = len(moments.rows)
        statistics = moments.data.new_empty((clips, norm.groups, 2))
        self._launcher(kernels.sum_moments, (norm.groups, clips))(
            moments=View.of(moments.data),
            rows_of_clips=self._upload(moments.rows),
            statistics=statistics,
            epsilon=norm.epsilon,
            rows_per_tile=moments.rows_per_tile,
            columns=moments.data.shape[3],
            channels=len(norm.gain),
            groups=norm.groups,
            block=_MOMENTS_AT_ONCE,
            enable_fp_fusion=True,
        )
        return statistics

    def _recur(self, step: graph.Step, gates: Ragged) -> _Stored:
        """A launch for each time step, since every unit needs all the others' last output."""
        weights = self._program.recurrent_weights[step]
        directions, width, _ = weights.shape
        clips, longest = len(gates.lengths), int(gates.lengths.max())
        tile = self._program.card.lstm_tile(width=width, value_bytes=weights.itemsize)
        output = ragged.allocate((clips, longest, 1, directions * width), self._dtype(step.plain), self._device)
        hidden = weights.new_zeros((directions, clips, width))
        state = LstmState(hidden, cell=torch.zeros_like(hidden, dtype=torch.float32))
        spare = LstmState(torch.empty_like(state.hidden), torch.empty_like(state.cell))
        launch = self._launcher(kernels.lstm_step, (cdiv(width, tile.columns), cdiv(clips, tile.rows), directions))
        unchanging = {
            "gates": gates.view,
            "lengths": self._upload(gates.lengths),
            "clips": clips,
            "weights": weights,
            "skip": self._read(step.residuals[0]).view if step.residuals else None,
            "output": View.of(output),
            "width": width,
            "dot_precision": self._program.arithmetic.dot_precision,
            **_launch_options(tile),
        }
        for time in range(longest):
            launch(step=time, previous=state, following=spare, **unchanging)
            state, spare = spare, state
        return _Stored(Ragged(output, gates.lengths))

    def _allocate(
        self, step: graph.Step, size: tuple[int, ...], lengths: Lengths, *, rows: Lengths, columns: int, tile: Tile
    ) -> _Stored:
        """Room for what is wanted of a step. `size` and `lengths` are its signal's, and the rest its kernel's."""

        def signal(output: graph.Output) -> Ragged | None:
            return Ragged(ragged.allocate(size, self._dtype(output), self._device), lengths) if output.read else None

        moments = None
        if step.takes_moments:
            row_tiles = cdiv(int(rows.max()), tile.rows)
            data = ragged.allocate((len(rows), row_tiles, 2, columns), torch.float32, self._device)
            moments = _Moments(data, rows, tile.rows)
        return _Stored(signal(step.plain), signal(step.activated), moments)

    def _ending(self, step: graph.Step, stored: _Stored) -> Ending:
        residuals = [self._read(value).view for value in step.residuals]
        return Ending(
            first_residual=residuals[0] if residuals else None,
            second_residual=residuals[1] if len(residuals) > 1 else None,
            scale=1 / step.divisor,
            plain=stored.plain.view if stored.plain else None,
            moments=View.of(stored.moments.data) if stored.moments else None,
            activated=stored.activated.view if stored.activated else None,
            slope=float(step.activation.slope) if isinstance(step.activation, layers.LeakyRelu) else 0.0,
            alpha=step.activation.alpha if isinstance(step.activation, layers.Snake) else None,
        )

    def _read(self, value: graph.Value) -> Ragged:
        stored = self._stored[value.step]
        signal = stored.activated if value.activated else stored.plain
        assert signal is not None  # the lowering marks every output that is read
        return signal.trimmed(value.trim) if value.trim else signal

    def _dtype(self, output: graph.Output) -> torch.dtype:
        return torch.float32 if output.in_float32 else self._program.arithmetic.dtype

    def _upload(self, lengths: Lengths) -> Tensor:
        """Many steps share their lengths. The copy does not wait for the kernels that are queued."""
        key = lengths.tobytes()
        if key not in self._uploaded:
            on_host = torch.tensor(lengths, dtype=torch.int32)
            if self._device.type == "cuda":
                on_host = on_host.pin_memory()
            self._uploaded[key] = on_host.to(self._device, non_blocking=True)
        return self._uploaded[key]


def _grid(rows: Lengths, columns: int, tile: Tile) -> tuple[int, int]:
    return cdiv(int(rows.max()), tile.rows) * cdiv(columns, tile.columns), len(rows)


def _launch_options(tile: Tile) -> dict[str, object]:
    return {"tile": tile, "num_warps": tile.warps, "num_stages": tile.stages, "enable_fp_fusion": True}
