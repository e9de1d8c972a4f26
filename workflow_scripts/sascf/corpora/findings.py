"""What decoding a file shows. A file is decoded once, however many segments it has, and known by its content after."""

import math
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sascf.audio.signal import Audio, UnusableAudio, amplitude
from sascf.corpora.recordings import SILENCE_DBFS
from sascf.storage.checksums import Checksums, Memo
from sascf.storage.digests import digest_of

LONGEST_S = 4 * 3600
_SILENT_POWER = amplitude(SILENCE_DBFS) ** 2

Span = tuple[float, float]  # a segment's start and end, in seconds


class Finding(NamedTuple):
    frames: int = 0
    rate: int = 0
    problem: str = ""
    silent_spans: Sequence[int] = ()  # by their index among those asked about


def samples_at(seconds: float, rate: int) -> int:
    return round(min(seconds, 2 * LONGEST_S) * rate)


def remembered(path: Path, spans: Sequence[Span], checksums: Checksums, findings: Memo) -> tuple[str, Finding] | None:
    """The file's checksum and finding, if they are known without reading it."""
    try:
        checksum = checksums.known(path)
    except OSError:
        return None
    if checksum and (finding := findings.get(_key(checksum, path, spans))):
        return checksum, Finding(*finding)
    return None


def examine(path: Path, spans: Sequence[Span], checksums: Checksums, findings: Memo) -> tuple[str, Finding]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe or device would never end
            return "", Finding(problem="not a file")
        checksum = checksums.of(path)
    except FileNotFoundError:
        return "", Finding(problem="missing")
    except OSError as error:
        return "", Finding(problem=f"unreadable ({error.strerror})")
    if not findings.get(key := _key(checksum, path, spans)):
        findings.put(key, _decode(path, spans))
    return checksum, Finding(*findings.get(key))


def _key(checksum: str, path: Path, spans: Sequence[Span]) -> str:
    """The extension decides whether an unknown format counts as damaged audio."""
    return checksum + path.suffix.lower() + (digest_of(spans) if spans else "")


def _decode(path: Path, spans: Sequence[Span]) -> Finding:
    from sascf.audio.decoding import open_audio  # a run over an unchanged corpus needs no decoder

    frames, energy = 0, 0.0
    try:
        with open_audio(path) as file:
            meter = _SpanMeter((samples_at(start, file.rate), samples_at(end, file.rate)) for start, end in spans)
            for chunk in file.chunks():
                frames += len(chunk)
                energy += float(chunk.var()) * len(chunk)  # an offset is no sound
                meter.add(chunk)
                if frames > LONGEST_S * file.rate:
                    return Finding(problem=f"longer than the limit of {LONGEST_S // 3600} hours")
    except UnusableAudio as error:
        return Finding(problem=error.reason)
    if not math.isfinite(energy):
        return Finding(problem="not finite")
    if energy / frames < _SILENT_POWER:
        return Finding(problem="silent")
    return Finding(frames, file.rate, silent_spans=meter.silent())


class _SpanMeter:
    """The power of any number of spans, as a file's chunks go by. They may overlap."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self._bounds = np.array(list(spans), np.int64).reshape(-1, 2)
        self._totals = np.zeros((len(self._bounds), 3))  # each one's samples, their sum, and the sum of their squares
        self._position = 0

    def add(self, chunk: Audio) -> None:
        if not len(self._bounds):
            return
        within = np.clip(self._bounds - self._position, 0, len(chunk))
        for index in np.flatnonzero(within[:, 0] < within[:, 1]):
            samples = chunk[within[index, 0] : within[index, 1]].astype(np.float64)
            self._totals[index] += len(samples), samples.sum(), samples @ samples
        self._position += len(chunk)

    def silent(self) -> list[int]:
        if not len(self._bounds):
            return []
        counts, sums, squares = self._totals.T
        counts = np.maximum(counts, 1)
        return [int(index) for index in np.flatnonzero(squares / counts - (sums / counts) ** 2 < _SILENT_POWER)]
