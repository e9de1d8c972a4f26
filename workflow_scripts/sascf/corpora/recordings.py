"""What a scan knows about a corpus's recordings, and how a plan names a part of one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

SILENCE_DBFS = -90


@dataclass(frozen=True)
class Excerpt:
    """Samples `[start, stop)` of a file with this content. It says all that is needed to read them."""

    file: str
    checksum: str
    rate: int
    start: int
    stop: int
    looped_to: int = 0  # samples, if it is repeated to fill a clip

    @property
    def name(self) -> str:
        """Unique among the excerpts of one plan."""
        return f"{self.file}:{self.start}" if self.start else self.file

    @property
    def start_s(self) -> float:
        return self.start / self.rate

    @property
    def seconds(self) -> float:
        return (self.looped_to or self.stop - self.start) / self.rate


class Recording(NamedTuple):
    file: str  # relative to the corpus's root
    group: str  # the speaker or the scene
    location: str
    frames: int
    rate: int
    checksum: str

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def excerpt(self, start: int = 0, stop: int | None = None, *, looped_to: int = 0) -> Excerpt:
        return Excerpt(self.file, self.checksum, self.rate, start, stop or self.frames, looped_to)


class Unusable(NamedTuple):
    file: str
    reason: str


@dataclass(frozen=True)
class RecordingTable:
    recordings: list[Recording]
    unusable: list[Unusable]


def in_reading_order(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Those that begin a file keep their order. Later windows follow, file by file and front to back."""
    later = sorted(
        (excerpt for excerpt in excerpts if excerpt.start), key=lambda excerpt: (excerpt.file, excerpt.start)
    )
    return [excerpt for excerpt in excerpts if not excerpt.start] + later
