"""Layers that must see a clip whole before they return anything."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sascf.engine.checkpoint import Weights
from sascf.engine.layers import Layer
from sascf.engine.tiles import Signal


class GroupNorm(Layer):
    """It rewrites its input tiles, so it follows a layer that makes its own."""

    def __init__(self, weights: Weights, channels: int, groups: int, epsilon: float) -> None:
        self._gain, self._offset = weights.tensor("weight", channels), weights.tensor("bias", channels)
        self._groups, self._epsilon = groups, epsilon

    def stock(self, x: Tensor) -> Tensor:
        return F.group_norm(x, self._groups, self._gain, self._offset, self._epsilon)

    def stream(self, signal: Signal) -> Signal:
        return Signal(signal.length, self._normalise(signal.tiles))

    def _normalise(self, tiles: Iterator[Tensor]) -> Iterator[Tensor]:
        held: deque[Tensor] = deque()
        sums, squares = [], []
        pivot = None  # squares are taken around a rough mean, or a large offset would drown the variance
        for tile in tiles:
            if pivot is None:
                pivot = self._per_channel(tile.view(-1, self._groups, len(self._gain) // self._groups).mean((0, 2)))
            total, square = self._moments(tile.sub_(pivot))
            sums.append(total)
            squares.append(square)
            held.append(tile)
        count = sum(tile.numel() for tile in held) / self._groups
        mean, power = (
            torch.stack(part).double().view(len(held), self._groups, -1).sum((0, 2)) / count for part in (sums, squares)
        )
        gain = self._gain * self._per_channel((power - mean**2).clamp(min=0).add(self._epsilon).rsqrt().float())
        offset = self._offset - gain * self._per_channel(mean.float())
        while held:
            tile = held.popleft()
            yield torch.addcmul(offset, tile, gain, out=tile)

    def _moments(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        if self._groups == 1:
            flat = tile.view(-1)
            return flat.sum(), flat.dot(flat)
        return tile.sum((0, 1)), tile.square().sum((0, 1))

    def _per_channel(self, per_group: Tensor) -> Tensor:
        return per_group if self._groups == 1 else per_group.repeat_interleave(len(self._gain) // self._groups)


class SkipLSTM(Layer):
    """An LSTM plus its input. A step reads all the weights, so clips of any lengths are run side by side."""

    def __init__(self, weights: Weights, width: int, depth: int, *, bidirectional: bool) -> None:
        self._directions = ("", "_reverse") if bidirectional else ("",)
        self._whole = nn.LSTM(width, width, depth, bidirectional=bidirectional, device="meta")
        weights.fill(self._whole)
        self._whole.flatten_parameters()

    def stock(self, x: Tensor) -> Tensor:
        steps = x.permute(2, 0, 1)
        return (self._whole(steps)[0] + steps.repeat(1, 1, len(self._directions))).permute(1, 2, 0)

    def stream(self, signal: Signal) -> Signal:
        return self.stream_many([signal])[0]

    def stream_many(self, signals: list[Signal]) -> list[Signal]:
        inputs = [signal.whole()[:, 0] for signal in signals]
        hidden = inputs
        for level in range(self._whole.num_layers):
            passes = [self._one_pass(hidden, level, direction) for direction in self._directions]
            hidden = [torch.cat(parts, dim=1) for parts in zip(*passes, strict=True)]
        return [
            Signal.of(h.add_(x.repeat(1, len(self._directions)))[:, None]) for h, x in zip(hidden, inputs, strict=True)
        ]

    def _one_pass(self, clips: list[Tensor], level: int, direction: str) -> list[Tensor]:
        # Each clip is reversed on its own, so the padding always comes last and reaches nothing.
        steps = pad_sequence([clip.flip(0) if direction else clip for clip in clips])
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        parameters = [getattr(self._whole, f"{name}_l{level}{direction}") for name in names]
        state = steps.new_zeros(1, len(clips), self._whole.hidden_size)
        result = torch.lstm(steps, (state, state), parameters, True, 1, 0.0, False, False, False)[0]
        outputs = [result[: len(clip), index] for index, clip in enumerate(clips)]
        return [output.flip(0) for output in outputs] if direction else outputs
