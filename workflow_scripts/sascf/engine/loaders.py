"""Making layers from a checkpoint's tensors."""

import math

from torch import nn

from sascf.engine.checkpoint import Weights
from sascf.engine.layers import Conv, ConvTranspose, GroupNorm, Layer, Padding, SkipLstm, Trim


def load_conv(
    weights: Weights,
    inputs: int,
    outputs: int,
    size: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    causal: bool = False,
    bias: bool = True,
) -> Conv:
    """A zero-padded convolution over time that keeps the length, divided by the stride."""
    reach = (size - 1) * dilation
    side = math.ceil((reach + 1 - stride) / 2)
    return Conv(
        weight=weights.weight(outputs, inputs, size),
        bias=weights.tensor("bias", outputs) if bias else None,
        padding=Padding(reach, 0) if causal else Padding(side, side),
        stride=stride,
        dilation=dilation,
    )


def load_upsampler(weights: Weights, inputs: int, size: int, stride: int, *, causal: bool = False) -> list[Layer]:
    """A transposed convolution that halves the channels, and its trim."""
    outputs = inputs // 2
    conv = ConvTranspose(weights.weight(inputs, outputs, size), weights.tensor("bias", outputs), stride)
    excess = size - stride
    side = math.ceil(excess / 2)
    return [conv, Trim(0, excess) if causal else Trim(side, side)]


def load_group_norm(weights: Weights, channels: int, *, groups: int, epsilon: float) -> GroupNorm:
    return GroupNorm(weights.tensor("weight", channels), weights.tensor("bias", channels), groups, epsilon)


def load_lstm(weights: Weights, width: int, *, depth: int, bidirectional: bool) -> SkipLstm:
    module = nn.LSTM(width, width, depth, bidirectional=bidirectional, device="meta")
    weights.fill(module)
    module.flatten_parameters()
    return SkipLstm(module)
