"""FunCodec (F1 to F6): SEANets on the waveform or, for F1 and F2, on its spectrogram."""

import math
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.codecs.base import round_up
from sascf.codecs.funcodec_config import Design, read_design
from sascf.codecs.neural import NeuralCodec
from sascf.engine.checkpoint import Weights
from sascf.engine.quantizer import Codebook, ResidualQuantizer

_FFT_SIZE, _HOP = 512, 160


class FunCodec(NeuralCodec):
    def build(self, files: list[Path], **options: float) -> None:
        design = read_design(files[0])
        weights = self.read(files[1])
        self.encoder = design.encoder.encoder(weights / "encoder.model")
        self.decoder = design.decoder.decoder(weights / "decoder.model")
        tables = _codebook_tables(weights / "quantizer.rq.model", design)[
            : self.codebooks_for(options, design.codebooks)
        ]
        self.quantizer = ResidualQuantizer([[Codebook.euclidean(table)] for table in tables])
        self._normalised = design.normalised
        self._spectral = design.encoder.planar
        self._frames_per_step = math.prod(ratio.time for ratio in design.encoder.ratios)
        self._window = torch.hann_window(_FFT_SIZE, device=self.torch_device)
        self.least_samples = _FFT_SIZE // 2 + 1 if self._spectral else 1

    def input_length(self, samples: int) -> int:
        if not self._spectral:
            return samples
        # The model pads an odd number of STFT frames at the start, which delays its output by one hop.
        # Completing the last step here means that it never does.
        frames = round_up(max(samples, self.least_samples), _HOP) // _HOP + 1
        return (round_up(frames, self._frames_per_step) - 1) * _HOP

    def analyse(self, clip: Tensor) -> Tensor:
        clip = clip / self._scale(clip)
        if not self._spectral:
            return clip[None]
        spectrum = torch.stft(clip, _FFT_SIZE, _HOP, window=self._window, return_complex=True)
        magnitude = spectrum.abs().clamp(min=1e-6)
        return torch.stack([magnitude.log(), spectrum.real / magnitude, spectrum.imag / magnitude])

    def synthesise(self, decoded: Tensor, clip: Tensor) -> Tensor:
        waveform = decoded[0]
        if self._spectral:
            magnitude = F.softplus(decoded[0].contiguous())
            spectrum = torch.complex(magnitude * decoded[1], magnitude * decoded[2])
            waveform = torch.istft(spectrum, _FFT_SIZE, _HOP, window=self._window)
        return waveform[: len(clip)] * self._scale(clip)

    def _scale(self, clip: Tensor) -> Tensor | float:
        return clip.square().mean().sqrt() + 1e-8 if self._normalised else 1.0


def _codebook_tables(weights: Weights, design: Design) -> list[Tensor]:
    """A checkpoint holds them either one by one or stacked."""
    shape = (design.codebook_size, design.encoder.dimension)
    if "layers.0._codebook.embed" in weights:
        return [(weights / "layers" / index).tensor("_codebook.embed", *shape) for index in range(design.codebooks)]
    return list(weights.tensor("embed", design.codebooks, *shape))
