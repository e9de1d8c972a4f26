"""How much of a step each of a kernel's programs computes.

Only the layer's shape and the card decide, never a timing or the batch. The order of every sum follows from the tile,
so one card always rounds a clip in the same way.
"""

from dataclasses import dataclass

import torch
from triton import next_power_of_2

LEAST_SIDE = 16  # of a matrix product on tensor cores
_ROWS = 128
_PROGRAMS_PER_PROCESSOR = 2  # while one stores its result, the other multiplies
_FEWEST_STAGES, _WANTED_STAGES, _MOST_STAGES = 2, 3, 4
_POINTWISE_VALUES = 4096


@dataclass(frozen=True)
class Tile:
    rows: int  # places in time and frequency; for an LSTM, clips
    columns: int  # output channels
    depth: int = 0  # input values multiplied at a time
    warps: int = 4
    stages: int = 1  # how many loads of that depth are under way, each with its own shared memory


@dataclass(frozen=True)
class Card:
    shared_bytes: int  # the most shared memory that one program may have

    @classmethod
    def of(cls, device: torch.device) -> Card:
        properties = torch.cuda.get_device_properties(device)
        return cls(properties.shared_memory_per_block_optin)

    def conv_tile(self, *, inputs: int, columns: int, taps: int, value_bytes: int) -> Tile:
        # With one tap a step waits for memory and not for products, and narrow tiles let more programs wait at once.
        half_empty_last_tile = columns % 128 == 64
        widest = 64 if taps == 1 or value_bytes > 2 or half_empty_last_tile else 128
        width = min(max(next_power_of_2(columns), LEAST_SIDE), widest)
        depth, stages = self._pipeline(inputs, bytes_per_depth=(_ROWS + width) * value_bytes)
        warps = 8 if width * value_bytes >= 128 else 4
        return Tile(rows=_ROWS, columns=width, depth=depth, warps=warps, stages=stages)

    def lstm_tile(self, *, width: int, value_bytes: int) -> Tile:
        """Small, so that one time step of a batch spreads over the whole card."""
        clips, units, gates = 32, 16, 4
        depth, stages = self._pipeline(width, bytes_per_depth=(clips + gates * units) * value_bytes)
        return Tile(rows=clips, columns=units, depth=depth, warps=4, stages=stages)

    def pointwise_tile(self, channels: int) -> Tile:
        width = min(next_power_of_2(channels), 128)
        return Tile(rows=_POINTWISE_VALUES // width, columns=width)

    def _pipeline(self, inputs: int, *, bytes_per_depth: int) -> tuple[int, int]:
        """The greatest depth that divides the inputs and leaves shared memory for enough stages, and those stages."""
        budget = self.shared_bytes // _PROGRAMS_PER_PROCESSOR
        depth = 64
        while depth > LEAST_SIDE and (inputs % depth or _WANTED_STAGES * depth * bytes_per_depth > budget):
            depth //= 2
        fitting = budget // (depth * bytes_per_depth)
        return depth, min(max(fitting, _FEWEST_STAGES), _MOST_STAGES)
