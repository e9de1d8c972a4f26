"""oneDNN's products with weights packed once. On AMD processors they are twice as fast as the MKL behind `torch.mm`.

PyTorch offers these operators only privately, so `usable` tries them before anything relies on them.
"""

from __future__ import annotations

import platform
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_TYPICAL_ROWS = 256  # a hint for the layout of a packed matrix
_NO_ACTIVATION: tuple[str, list[float], str] = ("none", [], "")


class Geometry(NamedTuple):
    """Of a convolution, in the order in which the operators take it."""

    padding: list[int]
    stride: list[int]
    dilation: list[int]
    groups: int


def pack_matrix(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)


def linear(rows: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(rows, packed, bias, *_NO_ACTIVATION)


def pack_filters(weight: Tensor, geometry: Geometry, image_shape: torch.Size) -> Tensor:
    return torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, image_shape)


def convolve(image: Tensor, packed: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    return torch.ops.mkldnn._convolution_pointwise.default(image, packed, bias, *geometry, *_NO_ACTIVATION)


@cache
def usable() -> bool:
    """Whether this PyTorch has the operators, and they compute what its public ones do."""
    if not torch.backends.mkldnn.is_available() or platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    rows = torch.arange(24.0).view(3, 8)
    matrix = torch.arange(32.0).view(4, 8)
    bias = torch.arange(4.0)
    image = rows.view(1, 1, 3, 8).permute(0, 3, 1, 2)
    filters = matrix.view(4, 8, 1, 1)
    geometry = Geometry(padding=[0, 0], stride=[1, 1], dilation=[1, 1], groups=1)
    try:
        product = linear(rows, pack_matrix(matrix), bias)
        convolution = convolve(image, pack_filters(filters, geometry, image.shape), bias, geometry)
    except (AttributeError, RuntimeError, TypeError):  # an operator is gone, or takes other arguments
        return False
    return product.equal(F.linear(rows, matrix, bias)) and convolution.equal(F.conv2d(image, filters, bias))
