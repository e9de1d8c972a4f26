"""The layer interface, and the layers that hold other layers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from sascf.engine.tiles import Reader, Signal, fork


class Layer(ABC):
    @abstractmethod
    def stock(self, x: Tensor) -> Tensor:
        """Run on `[clips, channels, time]` or `[clips, channels, frequency, time]` with PyTorch's own operators."""

    @abstractmethod
    def stream(self, signal: Signal) -> Signal:
        """Run on one clip, lazily, tile by tile."""

    def stream_many(self, signals: list[Signal]) -> list[Signal]:
        """Run on clips of any lengths. A layer overrides this when it gains from seeing them together."""
        return [self.stream(signal) for signal in signals]

    def run(self, clips: Sequence[Tensor], *, fast: bool) -> list[Tensor]:
        """Run on clips of `[channels, time]` or `[channels, frequency, time]`. The stock path needs equal lengths.

        The fast path returns a frequency axis only where it has more than one bin.
        """
        if not fast:
            return list(self.stock(torch.stack(list(clips))))
        tiles = [(clip if clip.ndim == 3 else clip[:, None]).permute(2, 1, 0) for clip in clips]
        return [s.whole().permute(2, 1, 0).squeeze(1) for s in self.stream_many([Signal.of(tile) for tile in tiles])]


class Chain(Layer):
    """Layers in sequence. An empty chain changes nothing."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def stock(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer.stock(x)
        return x

    def stream(self, signal: Signal) -> Signal:
        return self.stream_many([signal])[0]

    def stream_many(self, signals: list[Signal]) -> list[Signal]:
        for layer in self.layers:
            signals = layer.stream_many(signals)
        return signals


class Sum(Layer):
    """Branches that read one input. The others are added into the first one's tiles, so it must make its own."""

    def __init__(self, *branches: Layer) -> None:
        self.branches = branches

    def stock(self, x: Tensor) -> Tensor:
        total = self.branches[0].stock(x)
        for branch in self.branches[1:]:
            total = total + branch.stock(x)
        return total

    def stream(self, signal: Signal) -> Signal:
        copies = fork(signal, len(self.branches))
        return add(*(branch.stream(copy) for branch, copy in zip(self.branches, copies, strict=True)))


def add(first: Signal, *others: Signal) -> Signal:
    """The sum, written into the tiles of `first`."""
    readers = [Reader(other.tiles) for other in others]

    def total(tile: Tensor) -> Tensor:
        for reader in readers:
            row = 0
            for piece in reader.take(tile.shape[0]):
                tile[row : row + piece.shape[0]].add_(piece)
                row += piece.shape[0]
        return tile

    return Signal(first.length, map(total, first.tiles))


def residual(*layers: Layer) -> Sum:
    return Sum(Chain(*layers), Chain())


class Reshape(Layer):
    """Add or drop a frequency axis of one bin. Tiles always have that axis."""

    def stock(self, x: Tensor) -> Tensor:
        return x[:, :, None] if x.ndim == 3 else x.squeeze(2)

    def stream(self, signal: Signal) -> Signal:
        return signal
