"""SEANet, the encoder and decoder of EnCodec, SpeechTokenizer and FunCodec, over time or over frequency and time."""

from dataclasses import dataclass
from typing import NamedTuple

from sascf.engine.checkpoint import Weights
from sascf.engine.layers import ELU, Chain, Conv, ConvTranspose, Layer, Padding, Reshape, Sum, Trim
from sascf.engine.loaders import load_group_norm, load_lstm


class Ratio(NamedTuple):
    """By how much a stage shrinks or stretches each axis."""

    bins: int
    time: int


@dataclass(frozen=True)
class Seanet:
    """The names are the publishers'. Layers are numbered in a checkpoint by their place in the lists built here."""

    ratios: tuple[Ratio, ...] = (Ratio(1, 8), Ratio(1, 5), Ratio(1, 4), Ratio(1, 2))  # in the decoder's order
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
        width = self.n_filters * 2 ** len(self.ratios)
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
            own = weights / len(layers) / "lstm"
            layers.append(load_lstm(own, width, depth=self.lstm_layers, bidirectional=bidirectional))

    def _add_blocks(self, layers: list[Layer], weights: Weights, width: int) -> None:
        narrow = width // self.compress
        for depth in range(self.n_residual_layers):
            own = weights / len(layers)
            dilation = self.dilation_base**depth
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
        if isinstance(size, Ratio):
            strides, sizes = size, Ratio(2 * size.bins, 2 * size.time)
        else:
            strides, sizes = Ratio(1, 1), Ratio(size, size)
        own = weights / "conv.conv"
        span = (sizes.time - 1) * dilation + 1
        before, after = self._sides(span - strides.time)
        if self.planar and not flat:
            groups = _groups(min(inputs, outputs), self.conv_group_ratio) if grouped else 1
            conv = Conv(
                weight=own.weight(outputs, inputs // groups, sizes.bins, sizes.time),
                bias=own.tensor("bias", outputs),
                padding=Padding(before, after, reflect=True, complete="before"),
                stride=strides.time,
                dilation=dilation,
                groups=groups,
                bin_padding=Padding(*self._sides(sizes.bins - strides.bins), reflect=True),
                bin_stride=strides.bins,
            )
        else:
            conv = Conv(
                weight=own.weight(outputs, inputs, sizes.time),
                bias=own.tensor("bias", outputs),
                padding=Padding(before, after, reflect=True, complete="after"),
                stride=strides.time,
                dilation=dilation,
            )
        return Chain(conv, *self._norm(weights / "conv", outputs))

    def _upsample(self, weights: Weights, inputs: int, ratio: Ratio, *, last: bool) -> Layer:
        outputs = inputs // 2
        own = weights / "convtr.convtr"
        bias = own.tensor("bias", outputs)
        kept_bins = None
        if self.planar:
            groups = _groups(inputs, self.tr_conv_group_ratio)
            weight = own.weight(inputs, outputs // groups, 2 * ratio.bins, 2 * ratio.time)
            conv = ConvTranspose(weight, bias, stride=ratio.time, groups=groups, bin_stride=ratio.bins)
            lowest, highest = self._sides(ratio.bins)
            if last:
                highest -= 1  # the last stage keeps one more bin: 257
            kept_bins = slice(lowest, -highest if highest else None)
        else:
            conv = ConvTranspose(own.weight(inputs, outputs, 2 * ratio.time), bias, stride=ratio.time)
        before, after = (0, ratio.time) if self.causal else self._sides(ratio.time)
        return Chain(conv, *self._norm(weights / "convtr", outputs), Trim(before, after, kept_bins))

    def _norm(self, weights: Weights, channels: int) -> list[Layer]:
        return [load_group_norm(weights / "norm", channels, groups=1, epsilon=1e-5)] if self.group_norm else []

    def _sides(self, total: int) -> tuple[int, int]:
        """How padding is shared between the start and the end."""
        return (total, 0) if self.causal else (total - total // 2, total // 2)


def _groups(channels: int, ratio: int) -> int:
    """FunCodec's rule. A ratio of -1 means no groups."""
    return max(channels // 2 // ratio, 1) if ratio > 0 else 1
