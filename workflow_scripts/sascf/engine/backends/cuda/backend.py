"""The CUDA backend. Under Triton's interpreter it also runs on a CPU, slowly, which is how it is tested."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
import triton
from torch import Tensor

from sascf.concurrency import thread_count
from sascf.engine.backends.base import Backend, Clips
from sascf.engine.backends.cuda.program import Program
from sascf.engine.backends.cuda.tiling import Card
from sascf.engine.backends.cuda.weights import ARITHMETIC
from sascf.engine.batching import Batcher
from sascf.engine.layers import Layer

_BYTES_PER_SAMPLE = 3072  # of audio in a batch, with room to spare. Running out of memory corrects it


class CudaBackend(Backend):
    name = "cuda"
    precisions = tuple(ARITHMETIC)
    group_s = 1280.0

    def __init__(self, device: torch.device, card: Card, free_bytes: int) -> None:
        super().__init__(device, Batcher(free_bytes // _BYTES_PER_SAMPLE))
        self._card = card
        self._programs: dict[tuple[Layer, str], Program] = {}

    @classmethod
    def on_gpu(cls, device: torch.device) -> CudaBackend:
        free_bytes, _ = torch.cuda.mem_get_info(device)
        kept_by_torch = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return cls(device, Card.of(device), free_bytes + kept_by_torch)

    def compute(self, network: Layer, clips: Clips, *, sides: Clips = (), precision: str = "float32") -> list[Tensor]:
        # Triton launches on the thread's current card, whatever card the tensors are on. -1 selects none.
        with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            if (network, precision) not in self._programs:
                program = Program(network, ARITHMETIC[precision], self._card)
                self.compile(program, clips[:1], sides[:1])
                self._programs[network, precision] = program
            return self._programs[network, precision].run(clips, sides, self.launcher)

    def compile(self, program: Program, clips: Clips, sides: Clips) -> None:
        """Compile all the program's kernels side by side, or fetch them from Triton's cache on disk."""
        if not triton.knobs.runtime.interpret:
            with ThreadPoolExecutor(thread_count()) as pool, triton.AsyncCompileMode(pool):
                program.run(clips, sides, compiler)

    def launcher(self, kernel: Any, grid: tuple[int, ...]) -> Callable[..., object]:
        return kernel[grid]


def compiler(kernel: Any, grid: tuple[int, ...]) -> Callable[..., object]:
    """A launcher that compiles the kernel for its arguments, and runs nothing."""
    return partial(kernel.warmup, grid=grid)
