"""From a listing to the table of usable recordings, by decoding each file once."""

from __future__ import annotations

import math
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from sascf.audio.signal import UnusableAudio, amplitude
from sascf.concurrency import thread_count
from sascf.corpora.duplicates import without_copies
from sascf.corpora.listing import Listing
from sascf.corpora.recordings import SILENCE_DBFS, Recording, RecordingTable, Unusable
from sascf.storage.checksums import Checksums, Memo
from sascf.storage.listing import NOT_AUDIO, describe_left_out

LONGEST_S = 4 * 3600
_UNPRINTABLE = re.compile("[\\x00-\\x1f\\ud800-\\udfff]")
_NAMES_SHOWN = 4


class _Finding(NamedTuple):
    frames: int = 0
    rate: int = 0
    problem: str = ""


class Scan(NamedTuple):
    table: RecordingTable
    skipped: Counter[str]  # files that are no recordings of the corpus, by reason

    def summary(self) -> str:
        """The counts and a few names, so that a misread layout shows at once."""
        recordings = self.table.recordings
        speakers_or_scenes = {recording.group for recording in recordings}
        if locations := {recording.location for recording in recordings} - {""}:
            found = f"{_counted(speakers_or_scenes, 'scenes')} at {_counted(locations, 'locations')}"
        else:
            found = _counted(speakers_or_scenes, "speakers")
        skipped = describe_left_out(self.skipped)
        return f"{len(recordings)} usable recordings of {found}, {len(self.table.unusable)} unusable.{skipped}"


def _counted(names: set[str], noun: str) -> str:
    shown = [name if len(name) <= 32 else f"{name[:31]}…" for name in sorted(names)[:_NAMES_SHOWN]]
    return f"{len(names)} {noun} ({', '.join(shown)}{', …' if len(names) > len(shown) else ''})"


def scan(listing: Listing, checksums: Checksums, findings: Memo) -> Scan:
    """Only content that `findings` does not know yet is decoded."""
    paths = [listing.root / entry.file for entry in listing.entries]
    outcomes = {path: _remembered(path, checksums, findings) for path in paths}
    unknown = [path for path, outcome in outcomes.items() if outcome is None]
    with ThreadPoolExecutor(thread_count()) as pool:
        examined = pool.map(lambda path: _examine(path, checksums, findings), unknown)
        outcomes.update(zip(unknown, tqdm(examined, "Reading", len(unknown), delay=10, mininterval=10), strict=True))

    recordings, unusable, skipped = [], [], listing.skipped.copy()
    for entry, path in zip(listing.entries, paths, strict=True):
        checksum, finding = outcomes[path] or ("", _Finding())
        if finding.problem == NOT_AUDIO:
            skipped[NOT_AUDIO] += 1
        elif _UNPRINTABLE.search(entry.file):
            name = _UNPRINTABLE.sub("?", entry.file)
            unusable.append(Unusable(name, "named with control characters, or not in UTF-8"))
        elif finding.problem:
            unusable.append(Unusable(entry.file, finding.problem))
        else:
            recordings.append(Recording(*entry, finding.frames, finding.rate, checksum))

    distinct = without_copies(recordings)
    if copies := len(recordings) - len(distinct):
        skipped["an identical copy of another recording"] = copies
    checksums.keep_only(paths)
    return Scan(RecordingTable(distinct, unusable), skipped)


def _key(checksum: str, path: Path) -> str:
    """The extension decides whether an unknown format counts as damaged audio."""
    return checksum + path.suffix.lower()


def _remembered(path: Path, checksums: Checksums, findings: Memo) -> tuple[str, _Finding] | None:
    try:
        checksum = checksums.known(path)
    except OSError:
        return None
    if checksum and (finding := findings.get(_key(checksum, path))):
        return checksum, _Finding(*finding)
    return None


def _examine(path: Path, checksums: Checksums, findings: Memo) -> tuple[str, _Finding]:
    try:
        checksum = checksums.of(path)
    except FileNotFoundError:  # a broken link
        return "", _Finding(problem="missing")
    except OSError as error:
        return "", _Finding(problem=f"unreadable ({error.strerror})")
    if not findings.get(key := _key(checksum, path)):
        findings.put(key, _decode(path))
    return checksum, _Finding(*findings.get(key))


def _decode(path: Path) -> _Finding:
    from sascf.audio.decoding import open_audio  # a run over an unchanged corpus needs no decoder

    frames, energy = 0, 0.0
    try:
        with open_audio(path) as file:
            for chunk in file.chunks():
                frames += len(chunk)
                energy += float(chunk.var()) * len(chunk)  # an offset is no sound
                if frames > LONGEST_S * file.rate:
                    return _Finding(problem=f"longer than the limit of {LONGEST_S // 3600} hours")
    except UnusableAudio as error:
        return _Finding(problem=error.reason)
    if not math.isfinite(energy):
        return _Finding(problem="not finite")
    if energy / frames < amplitude(SILENCE_DBFS) ** 2:
        return _Finding(problem="silent")
    return _Finding(frames, file.rate)
