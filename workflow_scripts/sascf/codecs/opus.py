"""OPUS: low-bitrate Opus through libsndfile. It needs no weights."""

import io
from pathlib import Path

import soundfile

from sascf.audio.encoding import decode
from sascf.audio.signal import Audio
from sascf.codecs.base import Codec
from sascf.codecs.spec import Spec
from sascf.errors import SascfError

_LOWEST_KBPS, _HIGHEST_KBPS = 6, 256  # libsndfile maps compression levels 1 and 0 to these
_FLUSH_SAMPLES = 640


class Opus(Codec):
    def __init__(self, spec: Spec, files: list[Path], device: str, *, kbps: float) -> None:
        super().__init__(spec, files, device)
        if "OPUS" not in soundfile.available_subtypes("OGG"):
            raise SascfError("This libsndfile was built without Opus. Install the soundfile wheel from PyPI.")
        self._level = (_HIGHEST_KBPS - kbps) / (_HIGHEST_KBPS - _LOWEST_KBPS)

    def input_length(self, samples: int) -> int:
        return samples + _FLUSH_SAMPLES

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        return [decode(self.encode(clip))[0] for clip in clips]

    def encode(self, clip: Audio) -> bytes:
        buffer = io.BytesIO()
        soundfile.write(buffer, clip, self.sample_rate, format="OGG", subtype="OPUS", compression_level=self._level)
        return buffer.getvalue()
