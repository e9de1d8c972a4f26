"""The clips that the report plays, and how they fit into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sascf.audio.encoding import encode_flac
from sascf.audio.signal import Audio, to_pcm
from sascf.report import figures

BUDGET_BYTES = 12_000_000  # for all clips and their pictures, as text. The rest of a page takes under 3 MB
_LONGEST_S = 10
_SHRINKING_MARGIN = 0.95  # FLAC's size is not quite proportional to the length
_SHORTEST_S = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Sound:
    title: str
    about: str
    is_genuine: bool
    audio: Audio
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.audio) / self.rate


class Embedded(NamedTuple):
    flac: str  # a data URI, as is the picture
    picture: str
    cut_to_s: float | None  # None if the clip is whole


def embed(sounds: Sequence[Sound]) -> dict[Sound, Embedded]:
    """Always lossless, since a second codec would hide the first. If there is too much, the longest clips are cut."""
    longest_s = min(max((sound.seconds for sound in sounds), default=0), _LONGEST_S)
    while True:
        embedded = {sound: _embedded(sound, longest_s) for sound in sounds}
        size = sum(len(each.flac) + len(each.picture) for each in embedded.values())
        if size <= BUDGET_BYTES or longest_s <= _SHORTEST_S:
            return embedded
        longest_s = max(longest_s * _SHRINKING_MARGIN * BUDGET_BYTES / size, _SHORTEST_S)


def _embedded(sound: Sound, longest_s: float) -> Embedded:
    audio = sound.audio[: round(longest_s * sound.rate)]
    pcm, _ = to_pcm(audio)
    return Embedded(
        flac=figures.data_uri("audio/flac", encode_flac(pcm, sound.rate)),
        picture=figures.spectrogram(audio),
        cut_to_s=longest_s if len(audio) < len(sound.audio) else None,
    )
