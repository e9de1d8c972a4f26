"""SEANet, the encoder and decoder of EnCodec, SpeechTokenizer and FunCodec, over time or over frequency and time."""

from __future__ import annotations

from dataclasses import dataclass

from sascf.engine.activations import ELU
from sascf.engine.checkpoint import Weights
from sascf.engine.conv import Conv, ConvTranspose, Padding, Trim
from sascf.engine.layers import Chain, Layer, Reshape, Sum
from sascf.engine.whole_clip import GroupNorm, SkipLSTM

Ratio = tuple[int, int]  # frequency, time


@dataclass(frozen=True)
class Seanet:
    """The names are the publishers'. Layers are numbered in a checkpoint by their place in the lists built here."""

    ratios: tuple[Ratio, ...] = ((1, 8), (1, 5), (1, 4), (1, 2))  # in the decoder's order
    channels: int = 1
    dimension: int = 128
    n_filters: int = 32
    n_residual_layers: int = 1
    dilation_base: int = 2
    kernel_size: int = 7
    last_kernel_size: int = 7
    residual_kernel_size: int = 3
    compress: int = 2
    lstm_layers: int = 2
    bidirectional: bool = False  # the encoder's LSTM only
    causal: bool = False
    group_norm: bool = False
    planar: bool = False
    conv_group_ratio: int = -1
    tr_conv_group_ratio: int = -1

    def encoder(self, weights: Weights) -> Chain:
        width = self.n_filters
        layers = [self._conv(weights / 0, self.channels, width, self.kernel_size)]
        for ratio in reversed(self.ratios):
            self._add_blocks(layers, weights, width)
            layers.append(ELU)
            layers.append(self._conv(weights / len(layers), width, 2 * width, ratio, grouped=True))
            width *= 2
        if self.planar:
            layers.append(Reshape())
        self._add_lstm(layers, weights, width, self.bidirectional)
        layers.append(ELU)
        width *= 2 if self.bidirectional else 1
        layers.append(self._conv(weights / len(layers), width, self.dimension, self.last_kernel_size, flat=True))
        return Chain(*layers)

    def decoder(self, weights: Weights) -> Chain:
        width = self.n_filters << len(self.ratios)
        layers = [self._conv(weights / 0, self.dimension, width, self.kernel_size, flat=True)]
        self._add_lstm(layers, weights, width, bidirectional=False)
        if self.planar:
            layers.append(Reshape())
        for number, ratio in enumerate(self.ratios, 1):
            layers.append(ELU)
            layers.append(self._upsample(weights / len(layers), width, ratio, last=number == len(self.ratios)))
            width //= 2
            self._add_blocks(layers, weights, width)
        layers.append(ELU)
        layers.append(self._conv(weights / len(layers), width, self.channels, self.last_kernel_size))
        return Chain(*layers)

    def _add_lstm(self, layers: list[Layer], weights: Weights, width: int, bidirectional: bool) -> None:
        if self.lstm_layers:
            layers.append(
                SkipLSTM(weights / len(layers) / "lstm", width, self.lstm_layers, bidirectional=bidirectional)
            )

    def _add_blocks(self, layers: list[Layer], weights: Weights, width: int) -> None:
        narrow = width // self.compress
        for depth in range(self.n_residual_layers):
            own, dilation = weights / len(layers), self.dilation_base**depth
            squeeze = self._conv(own / "block.1", width, narrow, self.residual_kernel_size, dilation, grouped=True)
            expand = self._conv(own / "block.3", narrow, width, 1, grouped=True)
            shortcut = self._conv(own / "shortcut", width, width, 1, grouped=True)
            layers.append(Sum(Chain(ELU, squeeze, ELU, expand), shortcut))

    def _conv(
        self,
        weights: Weights,
        inputs: int,
        outputs: int,
        size: int | Ratio,
        dilation: int = 1,
        *,
        grouped: bool = False,
        flat: bool = False,
    ) -> Layer:
        """A ratio for `size` means a strided convolution twice that long. A `flat` one is over time alone."""
        bin_stride, stride = (1, 1) if isinstance(size, int) else size
        bin_size, size = (size, size) if isinstance(size, int) else (2 * bin_stride, 2 * stride)
        own, pads = weights / "conv.conv", self._sides((size - 1) * dilation + 1 - stride)
        bias = own.tensor("bias", outputs)
        if self.planar and not flat:
            groups = _groups(min(inputs, outputs), self.conv_group_ratio) if grouped else 1
            weight = own.weight(outputs, inputs // groups, bin_size, size)
            padding = Padding(*pads, reflect=True, complete="before")
            bin_padding = Padding(*self._sides(bin_size - bin_stride), reflect=True)
            conv = Conv(weight, bias, padding, stride, dilation, groups, bin_padding, bin_stride)
        else:
            padding = Padding(*pads, reflect=True, complete="after")
            conv = Conv(own.weight(outputs, inputs, size), bias, padding, stride, dilation)
        return Chain(conv, *self._norm(weights / "conv", outputs))

    def _upsample(self, weights: Weights, inputs: int, ratio: Ratio, *, last: bool) -> Layer:
        (bin_stride, stride), outputs, own = ratio, inputs // 2, weights / "convtr.convtr"
        bias = own.tensor("bias", outputs)
        if self.planar:
            groups = _groups(inputs, self.tr_conv_group_ratio)
            weight = own.weight(inputs, outputs // groups, 2 * bin_stride, 2 * stride)
            conv = ConvTranspose(weight, bias, stride, groups, bin_stride)
            low, high = self._sides(bin_stride)
            bins = slice(low, -(high - last) or None)  # the last stage keeps one more bin: 257
        else:
            conv, bins = ConvTranspose(own.weight(inputs, outputs, 2 * stride), bias, stride), None
        before, after = (0, stride) if self.causal else self._sides(stride)
        return Chain(conv, *self._norm(weights / "convtr", outputs), Trim(before, after, bins))

    def _norm(self, weights: Weights, channels: int) -> list[Layer]:
        return [GroupNorm(weights / "norm", channels, 1, 1e-5)] if self.group_norm else []

    def _sides(self, total: int) -> tuple[int, int]:
        return (total, 0) if self.causal else (total - total // 2, total // 2)


def _groups(channels: int, ratio: int) -> int:
    return max(channels // 2 // ratio, 1) if ratio > 0 else 1
