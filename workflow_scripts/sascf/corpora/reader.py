"""Reading the audio of scanned recordings."""

import math
import sys
import threading
from collections import deque
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import numpy as np

from sascf.audio.decoding import AudioFile, open_audio
from sascf.audio.levels import LEVEL_FRAME_S, Levels, frame_levels
from sascf.audio.loops import looped
from sascf.audio.signal import Audio
from sascf.corpora.recordings import Excerpt, Recording
from sascf.errors import SascfError
from sascf.storage.checksums import Checksums

_LEVEL_BLOCK_S = 60
_TAPE_BLOCK, _TAPE_BLOCKS = 1 << 16, 512  # samples, and blocks: 128 MB, or 11 minutes at 48 kHz


class Reader:
    """It refuses a recording that has changed since the scan. Several threads may use it."""

    def __init__(self, root: Path, checksums: Checksums) -> None:
        self.root, self._checksums = root, checksums
        # A compressed file cannot be entered in the middle, so the last one stays open for its next window.
        self._lock, self._closer = threading.Lock(), ExitStack()
        self._last: tuple[Path, AudioFile | _Tape] | None = None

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
        """From the recording's own start, or from the nearest frame if its file cannot be entered in the middle."""
        whole, path = recording.excerpt(), self._unchanged(recording.file, recording.checksum)
        with open_audio(path) as file:
            if file.seeks_exactly or not whole.of_segment:
                return _levels(file, whole.start, whole.stop)
        first = round(whole.start_s / LEVEL_FRAME_S)
        return _levels_of_file(path, recording.checksum)[first : first + math.ceil(whole.seconds / LEVEL_FRAME_S)]

    def _kept_open(self, path: Path) -> AudioFile | _Tape:
        if self._last is None or self._last[0] != path:
            self._closer.close()
            file = self._closer.enter_context(open_audio(path))
            self._last = path, file if file.seeks_exactly else _Tape(file)
        return self._last[1]

    def _unchanged(self, file: str, checksum: str) -> Path:
        path = self.root / file
        if not path.is_file():
            raise SascfError(f"{path} is missing. Restore it, or correct the corpus's path, and run again.")
        if self._checksums.of(path) != checksum:
            raise SascfError(f"{path} has changed since this run began. Run the same command again.")
        return path


class _Tape:
    """A file that can only be decoded from its start, with the last minutes kept.

    Segments overlap, and threads ask slightly out of order. Without these minutes, each such step back would decode
    the file again.
    """

    def __init__(self, file: AudioFile) -> None:
        self._file = file
        self._kept: deque[Audio] = deque(maxlen=_TAPE_BLOCKS)
        self._next = 0  # the number of the block that follows those

    def read(self, start: int, stop: int) -> Audio:
        first, last = start // _TAPE_BLOCK, (stop - 1) // _TAPE_BLOCK
        audio = np.concatenate([self._block(number) for number in range(first, last + 1)])
        return audio[start - first * _TAPE_BLOCK : stop - first * _TAPE_BLOCK]

    def _block(self, number: int) -> Audio:
        if number < self._next - len(self._kept):
            self._kept.clear()
            self._next = 0
        while self._next <= number:
            self._kept.append(self._file.read(self._next * _TAPE_BLOCK, (self._next + 1) * _TAPE_BLOCK))
            self._next += 1
        return self._kept[number - self._next]


def _levels(file: AudioFile, start: int, stop: int) -> Levels:
    """Read a minute at a time, up to `stop` or the file's end."""
    size, levels = _LEVEL_BLOCK_S * file.rate, []
    while start < stop and len(block := file.read(start, min(start + size, stop))):
        levels.append(frame_levels(block, file.rate))
        start += size
    return np.concatenate(levels)


@lru_cache(maxsize=2048)
def _levels_of_file(path: Path, checksum: str) -> Levels:
    """One decoding serves all its segments. The checksum keeps other content at the same path apart."""
    with open_audio(path) as file:
        return _levels(file, 0, sys.maxsize)
