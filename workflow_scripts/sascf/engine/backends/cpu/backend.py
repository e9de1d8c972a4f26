"""Streams clips through a tree of layers. Each returns a lazy signal, and the last one pulls tiles through all."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from sascf.engine import layers
from sascf.engine.backends.base import Backend, Clips
from sascf.engine.backends.cpu import tiles, whole_clip
from sascf.engine.backends.cpu.activations import StreamedPointwise
from sascf.engine.backends.cpu.convolution import StreamedConv, StreamedConvTranspose
from sascf.engine.backends.cpu.tiles import Signal
from sascf.engine.batching import Batcher

Stream = Callable[[Signal], Signal]


class CpuBackend(Backend):
    name = "cpu"
    frames_at_once = 512  # their scores stay in the cache

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), Batcher(samples_at_once=None))  # only an LSTM holds clips at once
        self._streams: dict[layers.Layer, Stream] = {}

    def compute(
        self, network: layers.Layer, clips: Clips, *, sides: Clips = (), precision: str = "float32"
    ) -> list[Tensor]:
        outputs = self._stream(network, [_as_signal(clip) for clip in clips], sides)
        return [output.whole().permute(2, 1, 0).squeeze(1) for output in outputs]

    def highest_channel(self, network: layers.Layer, frames: Tensor) -> Tensor:
        (scores,) = self._stream(network, [Signal.of(frames[:, None])], sides=())
        # NumPy's argmax is vectorised and torch's is not.
        return torch.cat([torch.from_numpy(tile.numpy().argmax(2)[:, 0]) for tile in scores.tiles])

    def _stream(self, layer: layers.Layer, signals: list[Signal], sides: Clips) -> list[Signal]:
        match layer:
            case layers.Chain():
                for each in layer.layers:
                    signals = self._stream(each, signals, sides)
                return signals
            case layers.Sum():
                return self._sum(layer, signals, sides)
            case layers.AddSide():
                additions = self._stream(layer.branch, [_as_signal(side) for side in sides], sides=())
                return [tiles.add(signal, addition) for signal, addition in zip(signals, additions, strict=True)]
            case layers.SkipLstm():
                return whole_clip.skip_lstm(layer, signals)
            case layers.GroupNorm():
                return [whole_clip.group_norm(layer, signal) for signal in signals]
            case layers.Trim():
                return [_trim(layer, signal) for signal in signals]
            case layers.Reshape():
                return signals  # tiles always have a frequency axis
        if layer not in self._streams:
            self._streams[layer] = _prepare(layer)
        return [self._streams[layer](signal) for signal in signals]

    def _sum(self, layer: layers.Sum, signals: list[Signal], sides: Clips) -> list[Signal]:
        copies = [tiles.fork(signal, len(layer.branches)) for signal in signals]
        by_branch = []
        for number, branch in enumerate(layer.branches):
            inputs = [clip_copies[number] for clip_copies in copies]
            by_branch.append(self._stream(branch, inputs, sides))
        return [tiles.add(*terms) for terms in zip(*by_branch, strict=True)]


def _prepare(layer: layers.Layer) -> Stream:
    match layer:
        case layers.Conv():
            return StreamedConv(layer)
        case layers.ConvTranspose():
            return StreamedConvTranspose(layer)
        case layers.Pointwise():
            return StreamedPointwise(layer)
    raise TypeError(f"The CPU backend cannot run {type(layer).__name__}.")


def _as_signal(clip: Tensor) -> Signal:
    planar = clip if clip.ndim == 3 else clip[:, None]
    return Signal.of(planar.permute(2, 1, 0))


def _trim(layer: layers.Trim, signal: Signal) -> Signal:
    kept = tiles.cut(signal, layer.before, signal.length - layer.after)
    if layer.bins is None:
        return kept
    return Signal(kept.length, (tile[:, layer.bins].contiguous() for tile in kept.tiles))
