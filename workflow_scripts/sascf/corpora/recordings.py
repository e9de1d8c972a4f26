"""What a scan knows about a corpus's recordings, and how a plan names a part of one."""

import json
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
    of_segment: bool = False  # a file's segments may overlap, so two of them can start together

    @property
    def name(self) -> str:
        """Unique among the excerpts of one plan."""
        if self.of_segment:
            return f"{self.file}:{self.start}-{self.stop}"
        return f"{self.file}:{self.start}" if self.start else self.file

    @property
    def start_s(self) -> float:
        return self.start / self.rate

    @property
    def seconds(self) -> float:
        return (self.looped_to or self.stop - self.start) / self.rate


class Recording(NamedTuple):
    """A whole file, or a segment of one. `frames` is its own length, and `excerpt` counts from its own start."""

    file: str  # relative to the corpus's root
    group: str  # the speaker or the scene
    location: str
    frames: int
    rate: int
    checksum: str  # of the whole file
    split: str = ""  # the official one, if the corpus has any
    offset: int | None = None  # a segment's first sample in its file
    number: int = 0  # among its group's segments of that file
    extras_json: str = ""  # kept as one text, since a corpus may have millions and a plan needs few

    @property
    def name(self) -> str:
        """Unique within its group. Seeds use it, so it stays the same when a segment's bounds are corrected."""
        return f"{self.file}#{self.number}" if self.number else self.file

    @property
    def extras(self) -> dict[str, str | None]:
        """Its cells in a table's other columns. All recordings of a corpus have the same columns."""
        return dict(json.loads(self.extras_json or "{}"))

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def excerpt(self, start: int = 0, stop: int | None = None, *, looped_to: int = 0) -> Excerpt:
        offset, is_segment = self.offset or 0, self.offset is not None
        first, end = offset + start, offset + (stop or self.frames)
        return Excerpt(self.file, self.checksum, self.rate, first, end, looped_to, is_segment)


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
