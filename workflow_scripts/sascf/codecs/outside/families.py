"""The codecs and vocoders of transformers. This module runs in a codec's own process."""

import math
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

from sascf.audio.signal import Audio
from sascf.codecs.outside.model_types import class_name_of
from sascf.codecs.spec import Codebooks
from sascf.engine.devices import tensor_cores
from sascf.errors import SascfError
from sascf.storage.pretrained import Pretrained


class Roundtrip:
    """One clip at a time, since several of these models normalise or attend over the whole of it."""

    def __init__(self, checkpoint: Pretrained, device: str, kbps: float | None = None) -> None:
        class_name = class_name_of(checkpoint)
        self._model = checkpoint.load(class_name).to(device)
        try:
            self._family = _FAMILIES[class_name](self._model, checkpoint.preprocessor(), kbps)
        except ValueError as error:
            raise SascfError(f"{error}.") from error
        self.sample_rate = self._family.sample_rate

    @torch.inference_mode()
    def __call__(self, audio: Audio) -> Tensor:
        with tensor_cores(False):
            return self._family.roundtrip(torch.from_numpy(audio).to(self._model.device))


class _Family:
    """Without a bitrate, a model runs as transformers runs it by default."""

    def __init__(self, model: Any, preprocessor: dict[str, Any], kbps: float | None) -> None:
        self.model, self.config = model, model.config
        self.prepare(preprocessor)
        self.bitrate = {} if kbps is None else self.arguments_for(kbps)

    @property
    def sample_rate(self) -> int:
        return self.config.sampling_rate

    def prepare(self, preprocessor: dict[str, Any]) -> None:
        """For a vocoder: set up its mel spectrogram, from the settings that came with it."""

    def arguments_for(self, kbps: float) -> dict[str, float]:
        """What `encode` takes for that bitrate. Raises ValueError if there is no such bitrate."""
        raise ValueError(f"{type(self.model).__name__} has no bitrate to choose. Leave out kbps")

    def roundtrip(self, clip: Tensor) -> Tensor:
        """`[samples]` in, and about as many out, with any axes of size 1."""
        raise NotImplementedError

    def _codebooks_for(self, kbps: float, count: int, hop: int) -> int:
        kbps_each = math.log2(self.config.codebook_size) * self.sample_rate / hop / 1000
        return Codebooks(count, kbps_each).needed_for(kbps)

    def _bandwidth(self, kbps: float) -> dict[str, float]:
        if kbps not in self.config.target_bandwidths:
            raise ValueError(f"kbps must be one of {', '.join(f'{each:g}' for each in self.config.target_bandwidths)}")
        return {"bandwidth": kbps}


class _Dac(_Family):
    def arguments_for(self, kbps: float) -> dict[str, float]:
        return {"n_quantizers": self._codebooks_for(kbps, self.config.n_codebooks, self.config.hop_length)}

    def roundtrip(self, clip: Tensor) -> Tensor:
        codes = self.model.encode(_in_whole_frames(clip, self.config.hop_length), **self.bitrate).audio_codes
        return self.model.decode(audio_codes=codes).audio_values


class _Encodec(_Family):
    arguments_for = _Family._bandwidth

    def roundtrip(self, clip: Tensor) -> Tensor:
        channels = clip.expand(1, self.config.audio_channels, -1)  # the 48 kHz model is stereo
        return self.model(channels, **self.bitrate).audio_values.mean(dim=1)


class _Mimi(_Family):
    def arguments_for(self, kbps: float) -> dict[str, float]:
        return {"num_quantizers": self._codebooks_for(kbps, self.config.num_quantizers, self.config.frame_size)}

    def roundtrip(self, clip: Tensor) -> Tensor:
        return self.model.decode(self.model.encode(clip[None, None], **self.bitrate).audio_codes).audio_values


class _WavTokenizer(_Family):
    def arguments_for(self, kbps: float) -> dict[str, float]:
        self._codebooks_for(kbps, 1, self.config.hop_length)
        return {}

    def roundtrip(self, clip: Tensor) -> Tensor:
        return self.model.decode(self.model.encode(clip[None, None]).audio_codes).audio_values


class _Xcodec(_Family):
    arguments_for = _Family._bandwidth

    @property
    def sample_rate(self) -> int:
        return self.config.sample_rate

    def roundtrip(self, clip: Tensor) -> Tensor:
        codes = self.model.encode(_in_whole_frames(clip, self.config.hop_length), **self.bitrate).audio_codes
        return self.model.decode(codes).audio_values


class _SpeechT5(_Family):
    def prepare(self, preprocessor: dict[str, Any]) -> None:
        sizes = {"sampling_rate": self.config.sampling_rate, "num_mel_bins": self.config.model_in_dim}
        self._mel: Any = transformers.SpeechT5FeatureExtractor.from_dict(sizes | preprocessor)

    def roundtrip(self, clip: Tensor) -> Tensor:
        mel = self._mel(audio_target=clip.cpu().numpy(), sampling_rate=self.sample_rate, return_tensors="pt")
        return self.model(mel.input_values.to(clip))


class _UnivNet(_Family):
    def prepare(self, preprocessor: dict[str, Any]) -> None:
        sizes = {"num_mel_bins": self.config.num_mel_bins}
        self._mel: Any = transformers.UnivNetFeatureExtractor.from_dict(sizes | preprocessor)

    @property
    def sample_rate(self) -> int:
        return self._mel.sampling_rate

    def roundtrip(self, clip: Tensor) -> Tensor:
        # By default, the extractor would cut a clip at 10 s.
        mel = self._mel(
            clip.cpu().numpy(),
            sampling_rate=self.sample_rate,
            truncation=False,
            return_noise=False,
            return_tensors="pt",
        ).input_features
        noise = torch.randn(1, mel.shape[1], self.config.model_in_channels)  # seeded for each clip, on the CPU
        return self.model(mel.to(clip), noise_sequence=noise.to(clip)).waveforms


_FAMILIES: dict[str, type[_Family]] = {
    "DacModel": _Dac,
    "EncodecModel": _Encodec,
    "MimiModel": _Mimi,
    "SpeechT5HifiGan": _SpeechT5,
    "UnivNetModel": _UnivNet,
    "WavTokenizerModel": _WavTokenizer,
    "XcodecModel": _Xcodec,
}


def _in_whole_frames(clip: Tensor, hop: int) -> Tensor:
    return F.pad(clip, (0, -len(clip) % hop))[None, None]
