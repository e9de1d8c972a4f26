"""Layers that must see a clip whole before they return anything."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sascf.engine.backends.cpu.tiles import Signal
from sascf.engine.layers import GroupNorm, SkipLstm


def group_norm(layer: GroupNorm, signal: Signal) -> Signal:
    """It rewrites its input tiles, so it must follow a layer that makes its own."""
    return Signal(signal.length, _normalise(layer, signal.tiles))


def _normalise(layer: GroupNorm, tiles: Iterator[Tensor]) -> Iterator[Tensor]:
    held: deque[Tensor] = deque()
    sums, squares = [], []
    pivot = None  # squares are taken around a rough mean, or a large offset would drown the variance
    for tile in tiles:
        if pivot is None:
            by_group = tile.view(-1, layer.groups, len(layer.gain) // layer.groups)
            pivot = _per_channel(layer, by_group.mean((0, 2)))
        total, square = _moments(layer, tile.sub_(pivot))
        sums.append(total)
        squares.append(square)
        held.append(tile)

    values_per_group = sum(tile.numel() for tile in held) / layer.groups
    mean = _per_group(layer, sums) / values_per_group
    mean_square = _per_group(layer, squares) / values_per_group
    variance = (mean_square - mean**2).clamp(min=0)
    gain = layer.gain * _per_channel(layer, (variance + layer.epsilon).rsqrt().float())
    offset = layer.offset - gain * _per_channel(layer, mean.float())
    while held:
        tile = held.popleft()
        yield torch.addcmul(offset, tile, gain, out=tile)


def _moments(layer: GroupNorm, tile: Tensor) -> tuple[Tensor, Tensor]:
    """The sum and the sum of squares: of each channel, or of everything where there is one group."""
    if layer.groups == 1:
        flat = tile.view(-1)
        return flat.sum(), flat.dot(flat)
    return tile.sum((0, 1)), tile.square().sum((0, 1))


def _per_group(layer: GroupNorm, per_tile: list[Tensor]) -> Tensor:
    return torch.stack(per_tile).double().view(len(per_tile), layer.groups, -1).sum((0, 2))


def _per_channel(layer: GroupNorm, per_group: Tensor) -> Tensor:
    return per_group if layer.groups == 1 else per_group.repeat_interleave(len(layer.gain) // layer.groups)


def skip_lstm(layer: SkipLstm, signals: list[Signal]) -> list[Signal]:
    """A step reads all the weights, so clips of any lengths are run side by side."""
    inputs = [signal.whole()[:, 0] for signal in signals]
    hidden = inputs
    for level in range(layer.module.num_layers):
        passes = [_one_pass(layer, hidden, level, backwards=False)]
        if layer.directions == 2:
            passes.append(_one_pass(layer, hidden, level, backwards=True))
        hidden = [torch.cat(directions, dim=1) for directions in zip(*passes, strict=True)]
    for output, skipped in zip(hidden, inputs, strict=True):
        output.add_(skipped.repeat(1, layer.directions))
    return [Signal.of(output[:, None]) for output in hidden]


def _one_pass(layer: SkipLstm, clips: list[Tensor], level: int, *, backwards: bool) -> list[Tensor]:
    # Each clip is reversed on its own, so the padding always comes last and reaches nothing.
    steps = pad_sequence([clip.flip(0) if backwards else clip for clip in clips])
    state = steps.new_zeros(1, len(clips), layer.module.hidden_size)
    result, _, _ = torch.lstm(
        steps,
        hx=(state, state),
        params=list(layer.weights(level, backwards=backwards)),
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=False,
        bidirectional=False,
        batch_first=False,
    )
    outputs = [result[: len(clip), index] for index, clip in enumerate(clips)]
    return [output.flip(0) for output in outputs] if backwards else outputs
