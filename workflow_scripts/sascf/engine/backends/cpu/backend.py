"""The CPU backend. It runs the fused graph in float32, on loops that Numba compiles."""

import numpy as np
import torch
from torch import Tensor

from sascf.engine.backends.base import Backend, Clips
from sascf.engine.backends.cpu.memory import Floats
from sascf.engine.backends.cpu.program import Program
from sascf.engine.batching import Batcher
from sascf.engine.layers import Layer


class CpuBackend(Backend):
    name = "cpu"
    frames_at_once = 192  # their scores stay in the cache

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), Batcher(samples_at_once=None))  # only an LSTM holds clips at once
        self._programs: dict[Layer, Program] = {}

    def compute(self, network: Layer, clips: Clips, *, sides: Clips = (), precision: str = "float32") -> list[Tensor]:
        return [torch.from_numpy(output.T).squeeze(1) for output in self._run(network, clips, sides)]

    def highest_channel(self, network: Layer, frames: Tensor) -> Tensor:
        (scores,) = self._run(network, [frames.T], sides=())
        return torch.from_numpy(scores[:, 0].argmax(1))  # NumPy's argmax is vectorised and torch's is not

    def _run(self, network: Layer, clips: Clips, sides: Clips) -> list[Floats]:
        if network not in self._programs:
            self._programs[network] = Program(network)
        with np.errstate(all="ignore"):  # whoever gets NaN out says so, and names the model
            return self._programs[network].run(clips, sides)
