"""Rewriting convolutions into the forms that the fast backends compute."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.layers import Conv, ConvTranspose, Padding


def merge_groups(weight: Tensor, groups: int, count: int) -> Tensor:
    """The weight for `groups / count` groups, each a block-diagonal matrix of `count` neighbouring old groups."""
    if count == 1:
        return weight
    rows, columns = weight.shape[:2]
    blocks = weight.unflatten(0, (-1, count, rows // groups))
    diagonal = torch.eye(count, device=weight.device)
    merged = torch.einsum("gaoi...,ab->gaobi...", blocks, diagonal)
    return merged.reshape(rows, count * columns, *weight.shape[2:])


def as_phases(layer: ConvTranspose, groups: int) -> Conv:
    """The polyphase form: an ordinary convolution with one set of output channels for each output phase.

    Its channels are ordered (group, phase, bin phase, channel). `groups` divides the layer's own number of groups.
    """
    weight = merge_groups(layer.weight, layer.groups, layer.groups // groups)
    if not layer.planar:
        weight = weight[:, :, None]
    weight = F.pad(weight, (0, -weight.shape[-1] % layer.stride))
    weight = weight.unflatten(3, (-1, layer.stride))
    weight = weight.unflatten(2, (-1, layer.bin_stride))
    weight = weight.unflatten(0, (groups, -1))
    # [group, in, out, bin tap, bin phase, tap, phase] → [(group, phase, bin phase, out), in, bin tap, tap]
    weight = weight.permute(0, 6, 4, 2, 1, 3, 5).flatten(0, 3)
    weight = weight.flip(2, 3)  # later inputs meet earlier taps
    bin_taps, taps = weight.shape[2:]
    phases = layer.stride * layer.bin_stride
    return Conv(
        weight=weight if layer.planar else weight[:, :, 0],
        bias=layer.bias.view(groups, 1, -1).expand(-1, phases, -1).flatten().contiguous(),
        padding=Padding(taps - 1, taps - 1),
        groups=groups,
        bin_padding=Padding(bin_taps - 1, bin_taps - 1),
    )
