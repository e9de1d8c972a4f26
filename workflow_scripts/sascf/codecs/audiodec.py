"""AudioDec libritts_v1 (C): a causal encoder and a separate HiFi-GAN vocoder."""

from dataclasses import replace
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor

from sascf.codecs.neural import NeuralCodec
from sascf.engine import hifigan
from sascf.engine.checkpoint import Weights
from sascf.engine.layers import ELU, TANH, Chain, ChannelAffine, Conv, Layer, LeakyRelu, Sum, residual
from sascf.engine.loaders import load_conv, load_upsampler
from sascf.engine.quantizer import Codebook, ResidualQuantizer

# The publisher primes its streaming model with 28 frames of silence. Leading zeros do the same without state.
WARM_UP_SAMPLES = 8400
_STRIDES, _LATENT, _GROUPS = (3, 4, 5, 5), 64, 3


class AudioDec(NeuralCodec):
    delay_samples = 200  # published outputs lag by 180 to 230 samples

    def build(self, files: list[Path], **options: float) -> None:
        autoencoder, vocoder = (self.read(file).section("model").section("generator") for file in files)
        self.encoder = _encoder(autoencoder)
        self.decoder = _vocoder(vocoder)
        tables = [(autoencoder / "quantizer.codebook.layers" / i).tensor("embed", _LATENT, 1024) for i in range(8)]
        self.quantizer = ResidualQuantizer([[Codebook.euclidean(table.T)] for table in tables])

    def analyse(self, clip: Tensor) -> Tensor:
        return F.pad(clip, (WARM_UP_SAMPLES, 0))[None]

    def synthesise(self, decoded: Tensor, clip: Tensor) -> Tensor:
        return decoded[0, WARM_UP_SAMPLES:][: len(clip)]


def _encoder(weights: Weights) -> Chain:
    width = 32
    layers: list[Layer] = [load_conv(weights / "encoder.conv.conv", 1, width, 7, causal=True, bias=False)]
    for index, stride in enumerate(_STRIDES):
        stage = weights / "encoder.conv_blocks" / index
        for unit, dilation in enumerate((1, 3, 9)):
            own = stage / "res_units" / unit
            wide = load_conv(own / "conv1.conv", width, width, 7, dilation=dilation, causal=True, bias=False)
            layers.append(residual(ELU, wide, ELU, load_conv(own / "conv2", width, width, 1, bias=False)))
        layers.append(load_conv(stage / "conv.conv", width, 2 * width, 2 * stride, stride=stride, causal=True))
        width *= 2
    return Chain(*layers, load_conv(weights / "projector.project.conv", width, _LATENT, 3, causal=True, bias=False))


def _vocoder(weights: Weights) -> Chain:
    width = 512
    mean, scale = weights.tensor("mean", _LATENT), weights.tensor("scale", _LATENT)
    layers: list[Layer] = [
        ChannelAffine(gain=1 / scale, offset=-mean / scale),
        load_conv(weights / "input_conv.conv", _LATENT, width, 7, causal=True),
    ]
    for index, stride in enumerate(reversed(_STRIDES)):
        upsampler = load_upsampler(weights / "upsamples" / index / "deconv", width, 2 * stride, stride, causal=True)
        width //= 2
        branches = [_branch(weights / "blocks" / index, width, group) for group in range(_GROUPS)]
        layers += [hifigan.LEAKY, *upsampler, Sum(*branches)]
    return Chain(*layers, LeakyRelu(0.01), load_conv(weights / "output_conv.conv", width, 1, 7, causal=True), TANH)


def _branch(weights: Weights, width: int, group: int) -> Chain:
    """The publisher runs one grouped block on three copies of the input, which is three blocks side by side."""
    own = slice(group * width, (group + 1) * width)

    def conv(name: str, dilation: int) -> Conv:
        grouped = load_conv(weights / name / "conv", width, _GROUPS * width, 11, dilation=dilation, causal=True)
        bias = None if grouped.bias is None else grouped.bias[own]
        return replace(grouped, weight=grouped.weight[own].clone(), bias=bias)

    merge = (weights / "conv_out").weight(width, _GROUPS * width, 1)
    return Chain(hifigan.block(conv), Conv(merge[:, own].contiguous(), bias=None))
