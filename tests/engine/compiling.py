"""Compile kernels for a card that is not there: `python -m tests.engine.compiling CAPABILITY PRECISION:CASE ...`.

It prints a line of JSON for each kernel. It is a process of its own, because the tests' Triton only interprets.
"""

import json
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from sascf.engine.backends.cuda.backend import CudaBackend, compiler
from sascf.engine.backends.cuda.tiling import Card
from tests.engine.networks import SHARED_BYTES, cases


class CompilingBackend(CudaBackend):
    """It compiles as the product does, but then only collects the kernels that it would have launched."""

    def __init__(self, capability):
        target = GPUTarget("cuda", capability, 32)
        no_card = SimpleNamespace(
            get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: target
        )
        triton.runtime.driver.set_active(no_card)
        super().__init__(torch.device("cpu"), Card(SHARED_BYTES[capability]), free_bytes=2**30)
        self.kernels = {}

    def launcher(self, kernel, grid):
        def collect(**arguments):
            compiled = compiler(kernel, grid)(**arguments)
            self.kernels[compiled.hash] = compiled

        return collect


def main(capability, *wanted):
    backend, all_cases = CompilingBackend(int(capability)), cases("cpu")
    for precision, name in (each.split(":") for each in wanted):
        case = all_cases[name]
        backend.compute(case.network, case.clips, sides=case.sides, precision=precision)
        while backend.kernels:
            _, kernel = backend.kernels.popitem()
            code = kernel.asm["ptx"]
            facts = {"case": name, "precision": precision, "kernel": kernel.name, "shared": kernel.metadata.shared}
            print(json.dumps(facts | {word: word in code for word in ("wgmma", "mma.sync", "cp.async")}))


if __name__ == "__main__":
    main(*sys.argv[1:])
