"""Which backend serves a device."""

import sys
from functools import cache

import torch

from sascf.engine.backends.base import Backend
from sascf.engine.backends.cpu.backend import CpuBackend
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.layers import Conv

_OLDEST_CAPABILITY = (8, 0)  # Ampere, the oldest that Triton supports


def backend_for(device: torch.device) -> Backend:
    """A new backend, the fastest that runs on the device. It starts in float32."""
    if device.type == "cpu":
        return CpuBackend()
    if obstacle := _obstacle_to_triton(device):
        return fall_back(device, obstacle)
    return _cuda_backend(device)


def _cuda_backend(device: torch.device) -> Backend:
    from sascf.engine.backends.cuda.backend import CudaBackend  # only a CUDA build of torch brings Triton

    return CudaBackend.on_gpu(device)


@cache
def _obstacle_to_triton(device: torch.device) -> str | None:
    major, minor = torch.cuda.get_device_capability(device)
    if (major, minor) < _OLDEST_CAPABILITY:
        return f"they need compute capability 8.0, and this card has {major}.{minor}"
    try:
        ones = torch.ones(16, 16, device=device)
        (sums,) = _cuda_backend(device).compute(Conv(ones[:, :, None], bias=None), [ones])
        return None if sums.equal(16 * ones) else "a trial convolution came out wrong"
    except Exception as error:  # no Triton, no C compiler, no Python headers, no writable cache: each has its own type
        return describe_failure(error)


def describe_failure(error: Exception) -> str:
    last_line = str(error).strip().rpartition("\n")[2].rstrip(".")
    return f"Triton failed ({type(error).__name__}: {last_line})"


def fall_back(device: torch.device, reason: str) -> Backend:
    """The reference backend, for a GPU on which the CUDA backend cannot be used."""
    _say_once(f"The fused GPU kernels are not used: {reason}. PyTorch's own operators run instead, more slowly.")
    return ReferenceBackend(device)


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)
