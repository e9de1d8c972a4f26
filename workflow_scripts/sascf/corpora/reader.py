"""Reading the audio of scanned recordings."""

from __future__ import annotations

import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sascf.audio.decoding import AudioFile, open_audio
from sascf.audio.levels import Levels, frame_levels
from sascf.audio.loops import looped
from sascf.audio.signal import Audio
from sascf.corpora.recordings import Excerpt, Recording
from sascf.errors import SascfError
from sascf.storage.checksums import Checksums

_LEVEL_BLOCK_S = 60


class Reader:
    """It refuses a recording that has changed since the scan. Several threads may use it."""

    def __init__(self, root: Path, checksums: Checksums) -> None:
        self.root, self._checksums = root, checksums
        # A compressed file cannot be entered in the middle, so the last one stays open for its next window.
        self._lock, self._closer = threading.Lock(), ExitStack()
        self._last: tuple[Path, AudioFile] | None = None

    def read(self, excerpt: Excerpt) -> tuple[Audio, int]:
        """Its samples and their rate. Windows of one file are quickest in the order of `in_reading_order`."""
        path = self._unchanged(excerpt.file, excerpt.checksum)
        if excerpt.start:
            with self._lock:
                audio = self._kept_open(path).read(excerpt.start, excerpt.stop)
        else:
            with open_audio(path) as file:
                audio = file.read(0, excerpt.stop)
        return looped(audio, excerpt.looped_to, excerpt.rate) if excerpt.looped_to else audio, excerpt.rate

    def levels(self, recording: Recording) -> Levels:
        """Of the whole recording, read a minute at a time."""
        size = _LEVEL_BLOCK_S * recording.rate
        with open_audio(self._unchanged(recording.file, recording.checksum)) as file:
            blocks = (file.read(start, start + size) for start in range(0, recording.frames, size))
            return np.concatenate([frame_levels(block, recording.rate) for block in blocks])

    def _kept_open(self, path: Path) -> AudioFile:
        if self._last is None or self._last[0] != path:
            self._closer.close()
            self._last = path, self._closer.enter_context(open_audio(path))
        return self._last[1]

    def _unchanged(self, file: str, checksum: str) -> Path:
        path = self.root / file
        if not path.is_file():
            raise SascfError(f"{path} is missing. Restore it, or correct the corpus's path, and run again.")
        if self._checksums.of(path) != checksum:
            raise SascfError(f"{path} has changed since this run began. Run the same command again.")
        return path
