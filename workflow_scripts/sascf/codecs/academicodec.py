"""AcademiCodec's HiFi-Codec (D1, D2, D3): one network, trained three times."""

from pathlib import Path

from sascf.codecs.base import round_up
from sascf.codecs.neural import NeuralCodec
from sascf.engine import hifigan
from sascf.engine.checkpoint import Weights
from sascf.engine.layers import TANH, Chain, Divide, Layer, LeakyRelu, Sum
from sascf.engine.loaders import load_conv, load_group_norm, load_upsampler
from sascf.engine.quantizer import Codebook, ResidualQuantizer

_STAGES = ((2, 4), (4, 8), (5, 11), (8, 16))  # the encoder's strides and kernel sizes
_HOP, _LATENT = 320, 512


class AcademiCodec(NeuralCodec):
    least_samples = _HOP

    def build(self, files: list[Path], **options: float) -> None:
        weights = self.read(files[0])
        self.encoder = _encoder(weights.section("encoder"))
        self.decoder = _decoder(weights.section("generator"))
        self.quantizer = _quantizer(weights.section("quantizer"))

    def input_length(self, samples: int) -> int:
        return round_up(samples, _HOP)  # the model drops a partial frame


def _quantizer(weights: Weights) -> ResidualQuantizer:
    """Two stages, each with a codebook for either half of the channels."""
    stages = []
    for name in ("quantizer_modules", "quantizer_modules2"):
        tables = [(weights / name / half).tensor("embedding.weight", 1024, _LATENT // 2) for half in (0, 1)]
        stages.append([Codebook.euclidean(table) for table in tables])
    return ResidualQuantizer(stages)


def _encoder(weights: Weights) -> Chain:
    width = 32
    layers: list[Layer] = [load_conv(weights / "conv_pre", 1, width, 7)]
    for stage, (stride, size) in enumerate(_STAGES):
        layers += [hifigan.LEAKY, load_conv(weights / "ups" / stage, width, 2 * width, size, stride=stride)]
        width *= 2
        layers.append(_normalised_blocks(weights, stage, width))
    return Chain(*layers, LeakyRelu(0.01), load_conv(weights / "conv_post", width, _LATENT, 3))


def _normalised_blocks(weights: Weights, stage: int, width: int) -> Chain:
    """The mean of three blocks that read one input, except that the running sum is normalised after each."""
    so_far: list[Layer] = []
    for number, size in enumerate((11, 7, 3), start=3 * stage):
        block = hifigan.load_block(weights / "resblocks" / number, width, size)
        norm = load_group_norm(weights / "normalize" / number, width, groups=width // 16, epsilon=1e-6)
        so_far = [Sum(Chain(*so_far), block) if so_far else block, norm]
    return Chain(*so_far, Divide(3))


def _decoder(weights: Weights) -> Chain:
    width = _LATENT
    layers: list[Layer] = [load_conv(weights / "conv_pre", width, width, 7)]
    for stage, (stride, size) in enumerate(reversed(_STAGES)):
        layers += [hifigan.LEAKY, *load_upsampler(weights / "ups" / stage, width, size, stride)]
        width //= 2
        layers.append(hifigan.mean_of_blocks(weights / "resblocks", stage, width))
    return Chain(*layers, hifigan.LEAKY, load_conv(weights / "conv_post", width, 1, 7), TANH)
