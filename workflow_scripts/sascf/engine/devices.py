"""Choosing a device that works, and controlling the rounding of PyTorch's own operators on it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from sascf.errors import SascfError


def choose_device(name: str) -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`. A GPU has computed something before it is returned.

    `auto` means the CPU only where PyTorch finds no GPU. A GPU that is found but fails is an error, since a job would
    otherwise hold it and compute on the CPU.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise SascfError(f"'{name}' is not a device. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda":
        _check_gpu(device)
    return device


def _check_gpu(device: torch.device) -> None:
    if not torch.backends.cuda.is_built():
        raise SascfError(
            f"The device {device} was asked for, but PyTorch {torch.__version__} was built without CUDA. "
            "Install a CUDA build of torch, or set the device to cpu."
        )
    if (device.index or 0) >= torch.cuda.device_count():
        raise SascfError(
            f"The device {device} was asked for, but PyTorch sees no such GPU. Set the device to auto or cpu."
        )
    try:
        _try_one_operation(device)  # a card can be counted and still be unusable
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SascfError(
            f"The GPU {device} cannot compute ({cause}). {_remedy(cause)}, or set the device to cpu."
        ) from error


def _try_one_operation(device: torch.device) -> None:
    torch.ones(2, device=device).sum().item()


def _remedy(cause: str) -> str:
    build = f"PyTorch {torch.__version__} is built for CUDA {torch.version.cuda}"
    if "no kernel image" in cause:
        return f"{build}, without code for this card. Install a build that has it (cu126 serves the V100 and P100)"
    if "driver" in cause.lower():
        return f"{build}, which this NVIDIA driver cannot run. Update the driver, install a build for an older CUDA"
    return "Check with nvidia-smi that the card is free and healthy"


@contextmanager
def tensor_cores(allowed: bool) -> Iterator[None]:
    """Allow or forbid TF32 in PyTorch's convolutions and recurrent layers. Matrix products stay float32 either way."""
    # The older `allow_tf32` flags cannot even be read once a caller has set one of these.
    cudnn = torch.backends.cudnn
    operators: tuple[Any, ...] = (cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul)  # type: ignore[attr-defined]
    wanted = ("tf32", "tf32", "ieee") if allowed else ("ieee", "ieee", "ieee")
    before = [operator.fp32_precision for operator in operators]
    try:
        for operator, precision in zip(operators, wanted, strict=True):
            operator.fp32_precision = precision
        yield
    finally:
        for operator, precision in zip(operators, before, strict=True):
            operator.fp32_precision = precision
