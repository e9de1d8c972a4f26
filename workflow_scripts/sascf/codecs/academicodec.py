"""AcademiCodec's HiFi-Codec (D1, D2, D3): one network, trained three times."""

from __future__ import annotations

from pathlib import Path

from sascf.codecs.base import round_up
from sascf.codecs.neural import NeuralCodec
from sascf.engine import hifigan
from sascf.engine.activations import TANH, leaky_relu
from sascf.engine.checkpoint import Weights
from sascf.engine.conv import load_conv, load_upsampler
from sascf.engine.layers import Chain, Layer, Sum
from sascf.engine.quantizer import Codebook, ResidualQuantizer
from sascf.engine.whole_clip import GroupNorm

_STAGES = ((2, 4), (4, 8), (5, 11), (8, 16))  # the encoder's strides and kernel sizes
_HOP, _LATENT = 320, 512


class AcademiCodec(NeuralCodec):
    least_samples = _HOP

    def build(self, files: list[Path], **options: float) -> None:
        weights = Weights.read(files[0], self.torch_device)
        self.encoder, self.decoder = _encoder(weights.section("encoder")), _decoder(weights.section("generator"))
        stages = [weights.section("quantizer") / name for name in ("quantizer_modules", "quantizer_modules2")]
        tables = [
            [(stage / half).tensor("embedding.weight", 1024, _LATENT // 2) for half in (0, 1)] for stage in stages
        ]
        self.quantizer = ResidualQuantizer([[Codebook.euclidean(table) for table in halves] for halves in tables])

    def input_length(self, samples: int) -> int:
        return round_up(samples, _HOP)  # the model drops a partial frame


def _encoder(weights: Weights) -> Chain:
    width = 32
    layers: list[Layer] = [load_conv(weights / "conv_pre", 1, width, 7)]
    for stage, (stride, size) in enumerate(_STAGES):
        layers += [hifigan.LEAKY, load_conv(weights / "ups" / stage, width, 2 * width, size, stride=stride)]
        width *= 2
        running: list[Layer] = []  # the running sum is normalised after each block
        for number, block_size in enumerate((11, 7, 3), 3 * stage):
            total = Sum(*running, hifigan.load_block(weights / "resblocks" / number, width, block_size))
            running = [Chain(total, GroupNorm(weights / "normalize" / number, width, width // 16, 1e-6))]
        layers += [*running, hifigan.divide(3)]
    return Chain(*layers, leaky_relu(0.01), load_conv(weights / "conv_post", width, _LATENT, 3))


def _decoder(weights: Weights) -> Chain:
    width = _LATENT
    layers: list[Layer] = [load_conv(weights / "conv_pre", width, width, 7)]
    for stage, (stride, size) in enumerate(reversed(_STAGES)):
        layers += [hifigan.LEAKY, *load_upsampler(weights / "ups" / stage, width, size, stride)]
        width //= 2
        layers.append(hifigan.mean_of_blocks(weights / "resblocks", stage, width))
    return Chain(*layers, hifigan.LEAKY, load_conv(weights / "conv_post", width, 1, 7), TANH)
