"""Signals that are made only as they are read, and forget the rows that every reader has passed.

A signal is `[time, frequency, channel]`. So a clip of any length flows through a network in tiles that stay cached.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sascf.engine.backends.cpu.memory import Floats, allocate
from sascf.engine.layers import Trim

_SPARE_SHARE = 8  # room grows by an eighth more than is needed, since tiles differ a little


class Shape(NamedTuple):
    length: int
    bins: int
    channels: int


class Signal:
    """The rows that have been made and are still needed."""

    def __init__(self, shape: Shape, whole: Floats | None = None) -> None:
        self.shape = shape
        self.needed_from: list[int] = []  # by each reader
        self._held = allocate(0, shape.bins, shape.channels) if whole is None else whole
        self._first, self._end = 0, len(self._held)

    def rows(self, start: int, stop: int) -> Floats:
        """A view, which lasts until the signal is next extended."""
        assert self._first <= start and stop <= self._end
        return self._held[start - self._first : stop - self._first]

    def extend(self, end: int) -> None:
        """Make room for the rows up to `end`, which the caller then fills."""
        if end - self._first > len(self._held):
            first = min(*self.needed_from, self._end)
            kept = self.rows(first, self._end)
            if end - first > len(self._held):
                room = end - first
                spare = room // _SPARE_SHARE if end < self.shape.length else 0
                self._held = allocate(room + spare, self.shape.bins, self.shape.channels)
            self._held[: len(kept)] = kept
            self._first = first
        self._end = end


class Maker(Protocol):
    def make_until(self, row: int) -> None:
        """See to it that the rows before this one have been made."""

    def moments(self) -> NDArray[np.float64]:
        """`[sum or sum of squares, group]` of the whole signal, which is made for that."""


class Reader:
    """One step's view of a signal, perhaps trimmed. Its maker lives as long as it does."""

    def __init__(self, maker: Maker | None, signal: Signal, trim: Trim | None) -> None:
        self.maker = maker
        self._signal = signal
        trim = trim or Trim(0, 0)
        self._skipped, self._bins = trim.before, trim.bins or slice(None)
        length, bins, channels = signal.shape
        self.shape = Shape(length - trim.before - trim.after, len(range(bins)[self._bins]), channels)
        self._number = len(signal.needed_from)
        signal.needed_from.append(self._skipped)

    def fetch(self, stop: int) -> None:
        """Have the rows up to `stop` made. That may move the rows of any signal, so fetch all before viewing any."""
        if self.maker:
            self.maker.make_until(self._skipped + min(stop, self.shape.length))

    def rows(self, start: int, stop: int) -> Floats:
        return self._signal.rows(self._skipped + start, self._skipped + stop)[:, self._bins]

    def release(self, start: int) -> None:
        """Promise to read no row before this one again."""
        self._signal.needed_from[self._number] = self._skipped + max(start, 0)

    def whole(self) -> Floats:
        self.fetch(self.shape.length)
        return self.rows(0, self.shape.length)
