"""Layers' weights in the layouts and types that the kernels read."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sascf.engine.backends.cuda.arguments import ConvShape
from sascf.engine.layers import Conv, ConvTranspose
from sascf.engine.phases import as_phases, merge_groups


@dataclass(frozen=True)
class Arithmetic:
    """How a convolution multiplies. It always sums in float32."""

    dtype: torch.dtype
    dot_precision: str


ARITHMETIC = {
    "float16": Arithmetic(torch.float16, "ieee"),
    # Three products on tensor cores, with float32's range and nearly its precision. One alone is no finer than float16.
    "tf32x3": Arithmetic(torch.float32, "tf32x3"),
    "float32": Arithmetic(torch.float32, "ieee"),
}


@dataclass(frozen=True)
class PackedConv:
    """Either kind of convolution as one dense matrix product. Groups are too narrow for tensor cores."""

    layer: Conv | ConvTranspose
    conv: Conv  # the layer itself, or its polyphase form
    matrix: Tensor  # [tap, bin tap, input, column]
    bias: Tensor  # [column]
    shape: ConvShape

    @classmethod
    def of(cls, layer: Conv | ConvTranspose, arithmetic: Arithmetic) -> PackedConv:
        if isinstance(layer, ConvTranspose):
            conv = as_phases(layer, groups=1)
            phases, bin_phases = layer.stride, layer.bin_stride
        else:
            conv = layer
            phases = bin_phases = 1
        weight = merge_groups(conv.weight, conv.groups, conv.groups)
        if not conv.planar:
            weight = weight[:, :, None]
        columns, inputs, bin_taps, _ = weight.shape
        shape = ConvShape(
            inputs=inputs,
            outputs=columns // (phases * bin_phases),
            reflect=conv.padding.reflect,
            complete=(conv.padding.complete or "") if conv.stride > 1 else "",
            planar=conv.planar,
            bin_taps=bin_taps,
            bin_stride=conv.bin_stride,
            bins_before=conv.bin_padding.before,
            phases=phases,
            bin_phases=bin_phases,
            dot_precision=arithmetic.dot_precision,
        )
        matrix = weight.permute(3, 2, 1, 0).contiguous().to(arithmetic.dtype)
        bias = weight.new_zeros(columns) if conv.bias is None else conv.bias.clone()  # a copy is aligned in memory
        return cls(layer, conv, matrix, bias, shape)

    def bins(self, input_bins: int) -> int:
        """Of the matrix product, before its bin phases are interleaved."""
        padded = self.conv.bin_padding.before + input_bins + self.conv.bin_padding.after
        return (padded - self.shape.bin_taps) // self.shape.bin_stride + 1
