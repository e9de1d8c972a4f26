"""One level of an LSTM. A time step reads all the weights, so the clips go through it side by side."""

import numpy as np
import torch

from sascf.engine.backends.cpu import pointwise
from sascf.engine.backends.cpu.convolution import Direct, Panels
from sascf.engine.backends.cpu.memory import Floats, allocate
from sascf.engine.backends.cpu.products import ROWS
from sascf.engine.backends.cpu.stages import in_threads
from sascf.engine.graph import Recurrence
from sascf.engine.layers import Conv


class PackedRecurrence:
    def __init__(self, recurrence: Recurrence) -> None:
        self._width = recurrence.from_hidden.shape[2]
        convs = [Conv(weight[:, :, None], bias=None) for weight in recurrence.from_hidden]
        self._directions = [Direct(conv, Panels.of(conv)) for conv in convs]

    def run(self, gates: list[Floats], skips: list[Floats]) -> list[Floats]:
        """From each clip's `[time, 1, (direction, gate, unit)]` to `[time, 1, (direction, unit)]`, plus any skip."""
        directions = len(self._directions)
        inputs = [clip.reshape(len(clip), directions, -1) for clip in gates]
        outputs = [allocate(len(clip), directions, self._width) for clip in gates]
        longest_first = sorted(range(len(gates)), key=lambda index: -len(gates[index]))
        teams = max(min(torch.get_num_threads() // directions, len(gates) // ROWS), 1)

        def run_team(task: tuple[int, int]) -> None:
            direction, team = task
            order = slice(None, None, -1 if direction else 1)  # the second direction starts from each clip's own end
            own = longest_first[team::teams]
            self._run_direction(
                self._directions[direction],
                [inputs[index][order, direction] for index in own],
                [outputs[index][order, direction] for index in own],
            )

        in_threads(run_team, [(direction, team) for direction in range(directions) for team in range(teams)])
        for output, skip in zip(outputs, skips, strict=False):
            output += skip
        return [output.reshape(len(output), 1, -1) for output in outputs]

    def _run_direction(self, from_hidden: Direct, inputs: list[Floats], outputs: list[Floats]) -> None:
        """The longest clip comes first, so those that are still running are always the first few."""
        running = len(inputs)
        hidden, cell = np.zeros((2, running, self._width), np.float32)
        given, recurrent = allocate(running, 4 * self._width), allocate(running, from_hidden.columns)
        for time in range(len(inputs[0])):
            while len(inputs[running - 1]) <= time:
                running -= 1
            for clip in range(running):
                given[clip] = inputs[clip][time]
            from_hidden(hidden[:running, None], recurrent[:running, None])
            pointwise.lstm_cell(given, recurrent, hidden[:running], cell)
            for clip in range(running):
                outputs[clip][time] = hidden[clip]
