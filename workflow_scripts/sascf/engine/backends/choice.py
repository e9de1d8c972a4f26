"""Which backend serves a device."""

from __future__ import annotations

import sys
from functools import cache

import torch

from sascf.engine.backends.base import Backend
from sascf.engine.backends.cpu.backend import CpuBackend
from sascf.engine.backends.reference import ReferenceBackend


def backend_for(device: torch.device) -> Backend:
    """A new backend, the fastest that runs on the device. It starts in float32."""
    if device.type == "cpu":
        return CpuBackend()
    return ReferenceBackend(device)


def fall_back(device: torch.device, reason: str) -> Backend:
    """The reference backend, for a GPU on which the CUDA backend cannot be used."""
    _say_once(f"The fused GPU kernels are not used: {reason}. PyTorch's own operators run instead, more slowly.")
    return ReferenceBackend(device)


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)
