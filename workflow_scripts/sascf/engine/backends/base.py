"""What every backend offers: running a network on clips of any lengths, at a precision, in batches that fit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from sascf.engine.batching import Batcher
from sascf.engine.layers import Layer

Clips = Sequence[Tensor]  # each `[channels, time]` or `[channels, frequency, time]`, in float32


class Backend(ABC):
    """A backend serves one model, and keeps what it has prepared for that model's layers."""

    name: str
    precisions: tuple[str, ...] = ("float32",)  # the fastest first, and float32 last
    group_s = 160.0  # how much audio it would like to be handed at once
    frames_at_once = 65_536  # in a quantiser

    def __init__(self, device: torch.device, batcher: Batcher) -> None:
        self.device = device
        self.batcher = batcher
        self.set_precision("float32")

    def set_precision(self, precision: str) -> None:
        self.precision = precision
        self.widest_used = precision

    @abstractmethod
    def compute(self, network: Layer, clips: Clips, *, sides: Clips = (), precision: str = "float32") -> list[Tensor]:
        """The network's output for each clip. It has a frequency axis only where there is more than one bin.

        `sides` holds each clip's side signal, for a network that has an `AddSide`.
        """

    def run(self, network: Layer, clips: Clips, *, sides: Clips = ()) -> list[Tensor]:
        """`compute` at this backend's precision.

        A clip that overflows float16 is computed again at the next wider precision, and `widest_used` says so. Other
        clips are not, so that what a clip returns never depends on which clips came with it or before it.
        """
        outputs = self.compute(network, clips, sides=sides, precision=self.precision)
        if self.precision != "float16":
            return outputs
        finite = torch.stack([output.sum() for output in outputs]).isfinite().tolist()
        overflowed = [index for index, is_finite in enumerate(finite) if not is_finite]
        if overflowed:
            self.widest_used = self.precisions[1]
            their_clips = [clips[index] for index in overflowed]
            their_sides = [sides[index] for index in overflowed] if sides else []
            redone = self.compute(network, their_clips, sides=their_sides, precision=self.widest_used)
            for index, output in zip(overflowed, redone, strict=True):
                outputs[index] = output
        return outputs

    def highest_channel(self, network: Layer, frames: Tensor) -> Tensor:
        """For each of `[frames, channels]`, the index of the network's highest output, computed in float32."""
        return self.compute(network, [frames.T])[0].argmax(0)

    def upload(self, arrays: Sequence[NDArray[Any]]) -> list[Tensor]:
        """Copies of the arrays on the device."""
        return [torch.tensor(array, device=self.device) for array in arrays]

    def download(self, waveforms: list[Tensor]) -> list[NDArray[Any]]:
        return [waveform.cpu().numpy() for waveform in waveforms]
