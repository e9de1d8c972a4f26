"""Strict, code-free reading of PyTorch checkpoints."""

import pickle
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor, nn

from sascf.errors import SascfError

_WEIGHT_NORM_SPELLINGS = (
    ("weight_g", "weight_v"),
    ("parametrizations.weight.original0", "parametrizations.weight.original1"),
)


def read_checkpoint(file: Path | IO[bytes], name: str) -> Mapping[str, Any]:
    """The file's top-level dict. Only tensors and plain values are unpickled."""
    try:
        with warnings.catch_warnings(action="ignore"):  # torch remarks on unusual pickle protocols
            content = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise SascfError(
            f"{name} is not a file of plain weights, and loading anything else could run code. "
            "Replace it with the original file."
        ) from error
    except Exception as error:  # a damaged archive surfaces as almost any exception type
        raise SascfError(f"{name} is truncated, unreadable or not a checkpoint. Download or copy it again.") from error
    if not isinstance(content, Mapping):
        raise SascfError(f"{name} holds no named tensors. Replace it with the original file.")
    return content


@dataclass(frozen=True)
class Weights:
    """A state dict seen from one module: `(weights / "encoder" / 0).tensor("bias", 64)`."""

    tensors: Mapping[str, Any]
    source: str
    device: torch.device
    prefix: str = ""

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Weights:
        return cls(read_checkpoint(path, str(path)), str(path), device)

    def section(self, key: str) -> Weights:
        """The dict nested under `key`."""
        if not isinstance(self.tensors.get(key), Mapping):
            raise self._fault(f"has no section '{key}'")
        return replace(self, tensors=self.tensors[key])

    def __truediv__(self, name: str | int) -> Weights:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.tensors

    def tensor(self, name: str, *shape: int) -> Tensor:
        """A float32 tensor of exactly this shape, where -1 stands for any size."""
        key = self.prefix + name
        found = self.tensors.get(key)
        if not isinstance(found, Tensor):
            raise self._fault(f"lacks the tensor '{key}'")
        if not _fits(found, shape):
            raise self._fault(f"has '{key}' with shape {list(found.shape)} instead of {list(shape)}")
        return found.detach().to(self.device, torch.float32)

    def weight(self, *shape: int, norm_axis: int = 0) -> Tensor:
        """The module's weight, with weight normalisation folded in where it was stored apart."""
        for gain_name, direction_name in _WEIGHT_NORM_SPELLINGS:
            if gain_name in self or direction_name in self:
                others = [axis for axis in range(len(shape)) if axis != norm_axis]
                gain_shape = [size if axis == norm_axis else 1 for axis, size in enumerate(shape)]
                gain = self.tensor(gain_name, *gain_shape)
                direction = self.tensor(direction_name, *shape)
                return direction * (gain / torch.linalg.vector_norm(direction, dim=others, keepdim=True))
        return self.tensor("weight", *shape)

    def fill(self, module: nn.Module) -> None:
        """Give a module that was made on the `meta` device all of its tensors."""
        state = {name: self.tensor(name, *value.shape) for name, value in module.state_dict().items()}
        module.requires_grad_(False).load_state_dict(state, assign=True)

    def _fault(self, problem: str) -> SascfError:
        return SascfError(f"{self.source} {problem}. It is not the expected model: replace it with the right file.")


def _fits(tensor: Tensor, shape: tuple[int, ...]) -> bool:
    if tensor.ndim != len(shape):
        return False
    return all(wanted in (-1, size) for wanted, size in zip(shape, tensor.shape, strict=True))
