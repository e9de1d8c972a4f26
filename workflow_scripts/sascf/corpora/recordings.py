"""The table of usable recordings: making it by decoding every file, and reading audio through it."""

from __future__ import annotations

import re
import shlex
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from sascf.audio import decoding
from sascf.audio.signal import Audio, UnusableAudio, amplitude
from sascf.corpora.listing import Entry, Listing
from sascf.errors import SascfError
from sascf.storage.files import read_json, write_json
from sascf.storage.listing import NOT_AUDIO

LONGEST_S = 4 * 3600
SILENCE_DBFS = -90


class Recording(NamedTuple):
    file: str
    group: str
    location: str
    frames: int
    rate: int
    checksum: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


class Table(NamedTuple):
    fingerprint: str
    recordings: list[Recording]
    unusable: list[tuple[str, str]]  # file and reason

    def save(self, path: Path) -> None:
        write_json(path, self._asdict())

    @classmethod
    def load(cls, path: Path) -> Table:
        stored = read_json(path)
        return cls(**stored | {"recordings": [Recording(*row) for row in stored["recordings"]]})


def scan(listing: Listing, threads: int) -> Table:
    def outcome(entry: Entry) -> Recording | str:
        try:
            return _inspect(listing.root, entry)
        except UnusableAudio as error:
            return error.reason

    table = Table(listing.fingerprint(), [], [])
    with ThreadPoolExecutor(threads) as pool:
        outcomes = tqdm(pool.map(outcome, listing.entries), "Reading", len(listing.entries), delay=10, mininterval=10)
        for entry, found in zip(listing.entries, outcomes, strict=True):
            if found == NOT_AUDIO:
                listing.skipped[NOT_AUDIO] += 1
            elif isinstance(found, str):
                table.unusable.append((entry.file.encode(errors="replace").decode(), found))
            else:
                table.recordings.append(found)
    return table


def _inspect(root: Path, entry: Entry) -> Recording:
    path = root / entry.file
    if re.search("[\\x00-\\x1f\\ud800-\\udfff]", entry.file):
        raise UnusableAudio(path, "named with control characters, or not in UTF-8")
    if path.exists() and not path.stat().st_size:
        raise UnusableAudio(path, "empty")
    frames, energy = 0, 0.0
    with decoding.open_audio(path) as file:
        for block in file.chunks():
            frames, energy = frames + len(block), energy + float(block.var()) * len(block)  # an offset is no sound
            if frames > LONGEST_S * file.rate:
                raise UnusableAudio(path, f"longer than the limit of {LONGEST_S // 3600} hours")
    if not amplitude(SILENCE_DBFS) ** 2 <= energy / frames < np.inf:
        raise UnusableAudio(path, "silent" if energy < np.inf else "not finite")
    return Recording(*entry, frames, file.rate, _checksum(path))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


class Reader:
    """Reads scanned recordings, and refuses one that has changed since."""

    def __init__(self, root: Path, table_file: Path) -> None:
        self.root, self._table_file = root, table_file
        self.recordings = {recording.file: recording for recording in Table.load(table_file).recordings}
        self._checked: set[str] = set()

    def read(self, file: str, start: int = 0, stop: int | None = None) -> tuple[Audio, int]:
        path, recording = self.root / file, self.recordings[file]
        if file not in self._checked and not (path.is_file() and _checksum(path) == recording.checksum):
            raise SascfError(
                f"{path} is missing or has changed since the plan was made. Restore it, or plan and build afresh by "
                f"adding: --forcerun {shlex.quote(str(self._table_file))}"
            )
        self._checked.add(file)
        with decoding.open_audio(path) as opened:
            return opened.read(start, stop or recording.frames), recording.rate
