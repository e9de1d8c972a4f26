"""The WebUI's pipeline in two halves: an analysis of the source, and a conversion of it by one voice."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sascf.audio.signal import Audio, resample
from sascf.engine import devices
from sascf.engine.checkpoint import Weights
from sascf.errors import SascfError
from sascf.storage.download import fetch_missing
from sascf.voices.base import HOP, RATE, Analysis, Converter, Floats, high_pass
from sascf.voices.catalogue import CONTENT_FILE, PITCH_FILE, SHARED_FILES, SHARED_FOLDER, ConversionSettings, VoiceFiles
from sascf.voices.rvc.index import choose_index
from sascf.voices.rvc.pitch import Rmvpe
from sascf.voices.rvc.synthesizer import DECODER_REACH, FLOW_REACH, Synthesizer
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, FRAME_RATE, read_voice

CONTEXT_SAMPLES = RATE  # on each side of what is converted
OVERLAP_FRAMES = 2  # made beyond the end, to fade into the next segment
_CONTEXT_FRAMES = CONTEXT_SAMPLES // HOP
_PRIOR_NOISE, _SINE_LEVEL, _VOICED_NOISE = 0.66666, 0.1, 0.003
_PITCH_RANGE_HZ = (50, 1100)


@contextmanager
def _inference(tensor_cores: bool = False) -> Iterator[None]:
    try:
        with torch.inference_mode(), devices.tensor_cores(tensor_cores):
            yield
    except torch.OutOfMemoryError as error:
        raise SascfError(
            "One clip does not fit in the GPU's memory. Free the GPU, or set the device to cpu."
        ) from error


class RvcAnalyser:
    """It stays in float32, because pitch and retrieval make discrete choices."""

    def __init__(self, weights: Path, device: str) -> None:
        from sascf.voices.rvc.content import ContentEncoder  # transformers takes seconds to import

        folder, chosen = weights / SHARED_FOLDER, devices.choose_device(device)
        fetch_missing(SHARED_FILES, folder)
        self._pitch = Rmvpe(Weights.read(folder / PITCH_FILE, chosen))
        self._content = ContentEncoder(Weights.read(folder / CONTENT_FILE, chosen))

    def _track(self, audio: Audio) -> Floats:
        with _inference():
            return self._pitch.track(audio)

    def analyse_target(self, audio: Audio) -> dict[str, NDArray[Any]]:
        return {"pitch_hz": self._track(high_pass(audio))}

    def analyse(self, audio: Audio, before: int = 0, after: int = 0) -> dict[str, NDArray[Any]]:
        """The first `before` and last `after` samples are only context. Mirroring makes up a second of it."""
        padded = np.pad(high_pass(audio), (CONTEXT_SAMPLES - before, CONTEXT_SAMPLES - after), "reflect")
        pitch_hz = self._track(padded)
        with _inference():
            content = self._content.encode(padded)
        return {
            "samples": np.array(len(audio) - before - after),
            "pitch_hz": pitch_hz[_CONTEXT_FRAMES:-_CONTEXT_FRAMES],
            "padded_pitch_hz": pitch_hz,
            "loudness": _loudness(padded[CONTEXT_SAMPLES:-CONTEXT_SAMPLES], RATE),
            **content,
        }


class Segment(NamedTuple):
    audio: Audio  # at the voice's rate, running `OVERLAP_FRAMES` past the source's last frame
    end_phase: float  # of the sine wave at the end of that frame, in turns


class RvcConverter(Converter):
    def __init__(self, voice: VoiceFiles, settings: ConversionSettings, target_hz: float | None, device: str) -> None:
        super().__init__(settings, target_hz)
        self._name, self._device = voice.model, devices.choose_device(device)
        self.design, weights = read_voice(voice.model, self._device)
        self._index = choose_index(voice.indexes if settings.index_rate else (), CONTENT_WIDTHS[self.design.version])
        self.synthesizer = Synthesizer(self.design, weights)
        self.device, self.sample_rate = self._device.type, self.design.sample_rate
        self.fast = self.device == "cpu"  # false selects PyTorch's stock operators
        if not self.fast:
            self.precision = devices.fastest_precision(self._probe)

    def convert(self, analysis: Analysis, source_median_hz: float | None, seed: int) -> Audio:
        audio = self.segment(analysis, self.pitch_ratio(source_median_hz), np.random.default_rng(seed)).audio
        return high_pass(resample(audio, self.sample_rate, RATE))[: int(analysis["samples"])]

    def features(self, analysis: Analysis) -> Floats:
        """The content after retrieval, at 100 frames a second."""
        own = analysis[self.design.version]
        if self._index is None:
            return own.repeat(2, axis=0)
        change = (self.settings.index_rate * (self._index.retrieve(own) - own)).repeat(2, axis=0)
        if self.design.pitched and self.settings.protect < 0.5:
            change[analysis["padded_pitch_hz"][: len(change)] < 1] *= self.settings.protect
        return own.repeat(2, axis=0) + change

    def segment(
        self, analysis: Analysis, pitch_ratio: float, random: np.random.Generator | None, phase: float | None = None
    ) -> Segment:
        """`phase` continues the segment before. Without `random` there is no noise."""
        features, hop = self.features(analysis), self.sample_rate // FRAME_RATE
        pitch_hz = analysis["padded_pitch_hz"][: len(features)] * np.float32(pitch_ratio)
        first, last = _CONTEXT_FRAMES, _CONTEXT_FRAMES + -(-int(analysis["samples"]) // HOP)
        # Attention reads all the context, but the flow and the decoder need only what is within their reach.
        decoded = slice(first - DECODER_REACH, last + OVERLAP_FRAMES + DECODER_REACH)
        flowed = slice(decoded.start - FLOW_REACH, decoded.stop + FLOW_REACH)
        turns = np.r_[0, np.cumsum(pitch_hz / np.float64(FRAME_RATE))]
        turns += 0 if phase is None else phase - turns[first]
        sine = _sine(pitch_hz[decoded], turns[decoded] % 1, self.sample_rate, random)
        with _inference():
            mean, log_spread = self.synthesizer.prior(
                self._tensor(features), self._tensor(pitch_bins(pitch_hz)), self.fast
            )
            latent = mean[:, flowed]
            if random:
                noise = self._tensor(random.standard_normal(latent.shape, np.float32))
                latent = latent + log_spread[:, flowed].exp() * _PRIOR_NOISE * noise
            latent = self.synthesizer.flow(latent, self.fast)[:, FLOW_REACH:-FLOW_REACH]
        audio = self._decode(latent, self._tensor(sine), self.precision).cpu().numpy()
        if not np.isfinite(audio).all():
            raise SascfError(f"{self._name} returned NaN or infinity. Its weights are damaged: download it again.")
        audio = audio[DECODER_REACH * hop : -DECODER_REACH * hop]
        measured = max(len(features) - 2 * _CONTEXT_FRAMES, 1) * hop  # all that the WebUI returns
        return Segment(audio * self._loudness_gain(analysis["loudness"], audio, measured), float(turns[last] % 1))

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _decode(self, latent: Tensor, sine: Tensor, precision: str) -> Tensor:
        with _inference(precision != "float32"), devices.half_precision(self._device, precision):
            audio = self.synthesizer.decoder(latent, sine, self.fast).float()
        return self._decode(latent, sine, "tf32") if precision == "float16" and not audio.isfinite().all() else audio

    def _probe(self, precision: str) -> list[Tensor]:
        random = np.random.default_rng(0)
        latent = random.standard_normal((self.design.latent, FRAME_RATE), np.float32)
        sine = _sine(np.full(FRAME_RATE, 200, np.float32), np.zeros(FRAME_RATE), self.sample_rate, random)
        return [self._decode(self._tensor(latent), self._tensor(sine), precision)]

    def _loudness_gain(self, wanted: Floats, audio: Audio, measured: int) -> Audio:
        centres = (np.arange(len(audio)) + 0.5) / measured
        source, own = (
            np.interp(centres * len(levels) - 0.5, np.arange(len(levels)), levels)
            for levels in (wanted, _loudness(audio[:measured], self.sample_rate))
        )
        return ((source / np.maximum(own, 1e-6)) ** (1 - self.settings.rms_mix)).astype(np.float32)


def pitch_bins(pitch_hz: Floats) -> NDArray[np.int64]:
    lowest, highest = np.log1p(np.array(_PITCH_RANGE_HZ) / 700)
    return np.rint(np.clip(1 + 254 * (np.log1p(pitch_hz / 700) - lowest) / (highest - lowest), 1, 255)).astype(np.int64)


def _sine(pitch_hz: Floats, start_turns: NDArray[np.float64], rate: int, random: np.random.Generator | None) -> Audio:
    """The decoder's excitation: a sine wave where the source is voiced, and noise elsewhere."""
    voiced = pitch_hz[:, None] > 0
    turns = start_turns[:, None] + pitch_hz[:, None] / np.float64(rate) * np.arange(1, rate // FRAME_RATE + 1)
    wave = _SINE_LEVEL * voiced * np.sin(2 * np.pi * turns)
    if random:
        wave += np.where(voiced, _VOICED_NOISE, _SINE_LEVEL / 3) * random.standard_normal(wave.shape)
    return wave.astype(np.float32).ravel()


def _loudness(audio: Audio, rate: int) -> Floats:
    """The RMS of one-second windows, centred on every half second."""
    half = rate // 2
    energy = np.square(np.pad(audio, (half, half - len(audio) % half))).reshape(-1, half).mean(axis=1)
    return np.sqrt((energy[:-1] + energy[1:]) / 2)
