"""Signals as streams of tiles, each `[time, frequency, channel]` and small enough to stay in cache.

Waveform networks have one frequency bin. A tile may be shared, so only its maker may write to it.

Streams are built from `map` rather than generators. A paused generator keeps its last tiles alive, and over dozens of
layers those would fill the cache, where otherwise the allocator hands back the same warm buffers.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor


class Signal(NamedTuple):
    length: int
    tiles: Iterator[Tensor]

    @classmethod
    def of(cls, whole: Tensor) -> Signal:
        return cls(len(whole), iter([whole]))

    def whole(self) -> Tensor:
        return join(list(self.tiles))


def join(tiles: list[Tensor]) -> Tensor:
    return tiles[0].contiguous() if len(tiles) == 1 else torch.cat(tiles)


class Reader:
    """Reads a stream by rows, whatever its tile sizes, without copying."""

    def __init__(self, tiles: Iterable[Tensor]) -> None:
        self._tiles = iter(tiles)
        self._rest: Tensor | None = None

    def take(self, rows: int) -> list[Tensor]:
        """The next `rows` rows, or fewer at the end."""
        pieces = []
        while rows > 0:
            tile = next(self._tiles, None) if self._rest is None else self._rest
            if tile is None:
                break
            self._rest = None
            if tile.shape[0] > rows:
                tile, self._rest = tile[:rows], tile[rows:]
            pieces.append(tile)
            rows -= tile.shape[0]
        return pieces

    def remainder(self) -> Iterator[Tensor]:
        if self._rest is not None:
            yield self.take(len(self._rest)).pop()
        yield from self._tiles


def fork(signal: Signal, count: int) -> list[Signal]:
    """Copies that can be read at different paces. `itertools.tee` would keep dozens of spent tiles alive."""
    queues: list[deque[Tensor]] = [deque() for _ in range(count)]

    def branch(own: deque[Tensor]) -> Iterator[Tensor]:
        while own or refill():
            yield own.popleft()

    def refill() -> bool:
        tile = next(signal.tiles, None)
        if tile is None:
            return False
        for queue in queues:
            queue.append(tile)
        return True

    return [Signal(signal.length, branch(queue)) for queue in queues]


def add(first: Signal, *others: Signal) -> Signal:
    """The sum, written into the tiles of `first`, which must therefore have made its own."""
    readers = [Reader(other.tiles) for other in others]

    def total(tile: Tensor) -> Tensor:
        for reader in readers:
            row = 0
            for piece in reader.take(tile.shape[0]):
                tile[row : row + piece.shape[0]].add_(piece)
                row += piece.shape[0]
        return tile

    return Signal(first.length, map(total, first.tiles))


def cut(signal: Signal, start: int, stop: int) -> Signal:
    """The rows from `start` up to `stop`."""
    position = 0

    def kept(tile: Tensor) -> Tensor:
        nonlocal position
        first = position
        position += tile.shape[0]
        if start <= first and position <= stop:
            return tile
        return tile[max(start - first, 0) : max(stop - first, 0)]

    return Signal(stop - start, filter(Tensor.numel, map(kept, signal.tiles)))


def zeros_like_rows(tile: Tensor, rows: int) -> Tensor:
    return tile.new_zeros(rows, *tile.shape[1:])


def pad_whole(x: Tensor, before: int, after: int, *, reflect: bool) -> list[Tensor]:
    """The three pieces of `x` padded along its first axis. An input too short to mirror is first zero-extended."""
    if not reflect:
        return [zeros_like_rows(x, before), x, zeros_like_rows(x, after)]
    extension = zeros_like_rows(x, max(max(before, after) + 1 - len(x), 0))
    extended = torch.cat([x, extension]) if len(extension) else x
    head = extended[1 : before + 1].flip(0)
    tail = torch.cat([extension, extended[-after - 1 : -1].flip(0)])
    return [head, x, tail[:after]]


def pad(signal: Signal, before: int, after: int, *, reflect: bool) -> Iterator[Tensor]:
    """The padded signal. Zeros at the end are left out, since `windows` supplies them."""
    reach = max(before, after) + 1 if reflect else 1
    reader = Reader(signal.tiles)
    edge = torch.cat(reader.take(reach))  # the rows to mirror: first the clip's start, then the latest ones

    def remember(tile: Tensor) -> Tensor:
        nonlocal edge
        edge = torch.cat([edge[-reach:], tile[-reach:]])
        return tile

    yield pad_whole(edge, before, after, reflect=reflect)[0]
    yield edge
    if reflect and after:
        yield from map(remember, reader.remainder())
        yield pad_whole(edge[-reach:], before, after, reflect=True)[2]
    else:
        yield from reader.remainder()


def windows(tiles: Iterable[Tensor], sizes: Iterable[int], overlap: int) -> Iterator[Tensor]:
    """Contiguous windows of `size + overlap` rows, each starting `size` rows after the last, zero-filled at the end."""
    reader = Reader(tiles)
    carried: list[Tensor] = []

    def window(size: int) -> Tensor:
        pieces = [carried.pop(), *reader.take(size)] if carried else reader.take(size + overlap)
        if missing := size + overlap - sum(piece.shape[0] for piece in pieces):
            pieces.append(zeros_like_rows(pieces[0], missing))
        whole = join(pieces)
        if overlap:
            carried.append(whole[size:].clone())
        return whole

    return map(window, sizes)
