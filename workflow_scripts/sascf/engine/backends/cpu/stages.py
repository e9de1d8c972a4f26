"""One fused step at work on one clip: it shares out tiles, and finishes each while that is in the cache."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sascf.engine.backends.cpu import pointwise
from sascf.engine.backends.cpu.memory import Floats, scratch
from sascf.engine.backends.cpu.operations import Operation
from sascf.engine.backends.cpu.signals import Reader, Signal
from sascf.engine.graph import Step

TILE_VALUES = 262_144  # small enough to stay in the cache, and large enough to hide the cost of a call


@dataclass(frozen=True)
class Ending:
    """The work that follows a step's operation, apart from its residuals."""

    divisor: int
    groups: int  # of the moments that a norm needs, or 0
    activation: pointwise.TileFunction | None

    @classmethod
    def of(cls, step: Step, groups: int) -> Ending:
        return cls(step.divisor, groups, pointwise.activation_function(step.activation) if step.activation else None)


class Stage:
    def __init__(self, step: Step, operation: Operation, residuals: list[Reader], ending: Ending) -> None:
        shape = operation.shape
        self.plain = Signal(shape) if step.plain.read else None
        self.activated = Signal(shape) if step.activated.read else None
        self._shape, self._quantum, self._ending = shape, operation.quantum, ending
        self._operation: Operation | None = operation
        self._residuals = residuals
        fitting_rows = TILE_VALUES // operation.values_per_row
        self._tile_rows = max(fitting_rows, operation.least_rows, self._quantum)
        self._least_rows = max(fitting_rows // 4, operation.least_rows * 3 // 4, 1)
        self._made = 0
        self._moments = np.zeros((2, ending.groups))

    def moments(self) -> NDArray[np.float64]:
        self.make_until(self._shape.length)
        return self._moments

    def make_until(self, row: int) -> None:
        if row <= self._made or not self._operation:
            return
        threads = torch.get_num_threads()
        edges = self._tile_edges(row, threads)
        for signal in filter(None, (self.plain, self.activated)):
            signal.extend(edges[-1])
        tiles = list(pairwise(edges))
        for first in range(0, len(tiles), threads):
            self._make_side_by_side(self._operation, tiles[first : first + threads])
        if self._made >= self._shape.length:
            self._operation, self._residuals = None, []  # which frees what only this step still needed

    def _tile_edges(self, row: int, threads: int) -> list[int]:
        """Tiles of equal size up to that row, or further if so few rows would not be worth computing."""
        stop = max(row, self._made + self._least_rows * threads)
        if self._shape.length - stop < self._least_rows:
            stop = self._shape.length
        blocks = math.ceil((stop - self._made) / self._quantum)
        rounds = max(round((stop - self._made) / (self._tile_rows * threads)), 1)
        count = min(rounds * threads, blocks)
        return [self._made + blocks * index // count * self._quantum for index in range(count + 1)]

    def _make_side_by_side(self, operation: Operation, tiles: list[tuple[int, int]]) -> None:
        self._made = tiles[-1][1]
        operation.fetch(self._made)
        for residual in self._residuals:
            residual.fetch(self._made)
        for moments in in_threads(lambda tile: self._make_tile(operation, *tile), tiles):
            if moments is not None:
                self._moments += moments
        operation.release(self._made)
        for residual in self._residuals:
            residual.release(self._made)

    def _make_tile(self, operation: Operation, start: int, stop: int) -> NDArray[np.float64] | None:
        """Returns the tile's moments, if a norm needs them."""
        length, bins, channels = self._shape
        ending = self._ending
        tile = self.plain.rows(start, stop) if self.plain else scratch("tile", stop - start, bins, channels)
        operation.compute(start, tile)
        stop = min(stop, length)
        tile = tile[: stop - start]
        for residual in self._residuals:
            tile += residual.rows(start, stop)
        if ending.divisor != 1:
            tile /= ending.divisor
        if self.activated and ending.activation:
            ending.activation(tile.ravel(), self.activated.rows(start, stop).ravel())
        return _moments(tile, ending.groups) if ending.groups else None


def _moments(tile: Floats, groups: int) -> Any:
    by_group = tile.reshape(1, 1, -1) if groups == 1 else tile.reshape(-1, groups, tile.shape[2] // groups)
    return pointwise.moments(by_group)


def in_threads[Result](function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """`map` on as many threads as PyTorch may use. The caller's own takes the first item."""
    threads = torch.get_num_threads()
    if threads == 1 or len(items) == 1:
        return [function(item) for item in items]
    others = _helpers(threads - 1, os.getpid()).map(function, items[1:])
    return [function(items[0]), *others]


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """By process, because a forked one does not inherit the threads."""
    return ThreadPoolExecutor(count)
