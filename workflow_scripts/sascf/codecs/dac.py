"""The Descript Audio Codec (B1, B2, B3), on whole clips, between its two loudness steps."""

from pathlib import Path

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from sascf.audio.signal import Audio, amplitude, fit_length, peak
from sascf.codecs.base import round_up
from sascf.codecs.loudness import integrated_lufs
from sascf.codecs.neural import NeuralCodec
from sascf.engine.checkpoint import Weights
from sascf.engine.layers import TANH, Chain, Layer, Snake, residual
from sascf.engine.loaders import load_conv, load_upsampler
from sascf.engine.quantizer import Codebook, ResidualQuantizer
from sascf.errors import SascfError

# By sample rate: the encoder's strides, and the number of codebooks.
MODELS = {16000: ((2, 4, 5, 8), 12), 24000: ((2, 4, 5, 8), 32), 44100: ((2, 4, 8, 8), 9)}
_LATENT, _DECODER_WIDTH = 1024, 1536
_TRAINING_LUFS, _FLOOR_LUFS = -16.0, -70.0


class Dac(NeuralCodec):
    def build(self, files: list[Path], **options: float) -> None:
        checkpoint = self.read(files[0])
        # B2's tensors would load as B1's, so only the metadata tells them apart.
        rate = checkpoint.section("metadata").section("kwargs").tensors.get("sample_rate", self.sample_rate)
        if rate != self.sample_rate:
            raise SascfError(
                f"{files[0]} is the model for {rate} Hz, not {self.spec.name}. Replace it with the right file."
            )
        weights = checkpoint.section("state_dict")
        strides, codebooks = MODELS[self.sample_rate]
        self._hop = int(np.prod(strides))
        self._lost_samples = 8 if 5 in strides else 0  # the stride of 5 is trimmed by one step too many
        self.encoder = _encoder(weights / "encoder.block", strides)
        self.decoder = _decoder(weights / "decoder.model", strides[::-1])
        self.quantizer = ResidualQuantizer(
            [[_codebook(weights / "quantizer.quantizers" / i)] for i in range(self.codebooks_for(options, codebooks))]
        )

    def input_length(self, samples: int) -> int:
        return samples + self._lost_samples

    def analyse(self, clip: Tensor) -> Tensor:
        return F.pad(clip, (0, round_up(len(clip), self._hop) - len(clip)))[None]

    def measure_level(self, clip: Audio) -> float:
        return loudness_lufs(clip, self.sample_rate)

    def condition(self, clip: Audio, level: float) -> Audio:
        loud = clip * amplitude(_TRAINING_LUFS - level)
        return loud / max(peak(loud), 1)

    def restore(self, fake: Audio, level: float) -> Audio:
        return fake * amplitude(level - loudness_lufs(fake, self.sample_rate))


def loudness_lufs(audio: Audio, rate: int) -> float:
    """BS.1770 integrated loudness, with DAC's floor and its minimum length of half a second."""
    padded = fit_length(audio, max(len(audio), rate // 2))
    return max(integrated_lufs(padded, rate), _FLOOR_LUFS)


def _snake(weights: Weights, width: int) -> Layer:
    return Snake(weights.tensor("alpha", 1, width, 1).flatten())


def _units(weights: Weights, first: int, width: int) -> list[Layer]:
    units: list[Layer] = []
    for index, dilation in enumerate((1, 3, 9), first):
        own = weights / index / "block"
        wide = load_conv(own / 1, width, width, 7, dilation=dilation)
        narrow = load_conv(own / 3, width, width, 1)
        units.append(residual(_snake(own / 0, width), wide, _snake(own / 2, width), narrow))
    return units


def _encoder(weights: Weights, strides: tuple[int, ...]) -> Chain:
    width = _LATENT // 2 ** len(strides)
    layers: list[Layer] = [load_conv(weights / 0, 1, width, 7)]
    for index, stride in enumerate(strides, 1):
        own = weights / index / "block"
        layers += _units(own, 0, width)
        layers += [_snake(own / 3, width), load_conv(own / 4, width, 2 * width, 2 * stride, stride=stride)]
        width *= 2
    return Chain(*layers, _snake(weights / 5, width), load_conv(weights / 6, width, _LATENT, 3))


def _decoder(weights: Weights, strides: tuple[int, ...]) -> Chain:
    width = _DECODER_WIDTH
    layers: list[Layer] = [load_conv(weights / 0, _LATENT, width, 7)]
    for index, stride in enumerate(strides, 1):
        own = weights / index / "block"
        layers += [_snake(own / 0, width), *load_upsampler(own / 1, width, 2 * stride, stride)]
        width //= 2
        layers += _units(own, 2, width)
    return Chain(*layers, _snake(weights / 5, width), load_conv(weights / 6, width, 1, 7), TANH)


def _codebook(weights: Weights) -> Codebook:
    project = load_conv(weights / "in_proj", _LATENT, 8, 1)
    restore = load_conv(weights / "out_proj", 8, _LATENT, 1)
    return Codebook.cosine(project, weights.tensor("codebook.weight", 1024, 8), restore)
