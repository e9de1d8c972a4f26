"""Where clips' audio is kept. A store numbers its clips from 0, and holds no audio itself."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sascf.audio.decoding import AudioFile, open_audio
from sascf.audio.signal import Audio
from sascf.storage.digests import digest_of

Indices = NDArray[np.int64]


class Store(ABC):
    @abstractmethod
    def file(self, index: int) -> Path:
        """The file that holds this clip."""

    @abstractmethod
    def name(self, index: int) -> str:
        """The clip, for messages."""

    @abstractmethod
    def fingerprint(self, index: int) -> str: ...

    @abstractmethod
    def open(self, index: int) -> AbstractContextManager[AudioFile]: ...

    def window(self, index: int, start_s: float, seconds: float) -> tuple[Audio, int]:
        with self.open(index) as recording:
            start = round(start_s * recording.rate)
            return recording.read(start, start + round(seconds * recording.rate)), recording.rate

    def only(self, indices: Indices) -> tuple[Store, Indices]:
        """A store that is enough for these clips, and their numbers in it."""
        return self, indices


@dataclass(frozen=True)
class Files(Store):
    """One file per clip."""

    root: Path
    paths: pa.Array  # relative to the root, or absolute

    def file(self, index: int) -> Path:
        return self.root / self.paths[index].as_py()

    def name(self, index: int) -> str:
        return str(self.file(index))

    def fingerprint(self, index: int) -> str:
        file = self.file(index).absolute()
        try:
            status = file.stat()
        except OSError:  # reading it says why
            return digest_of(str(file))
        return digest_of(str(file), status.st_size, status.st_mtime_ns)

    def open(self, index: int) -> AbstractContextManager[AudioFile]:
        return open_audio(self.file(index))

    def only(self, indices: Indices) -> tuple[Store, Indices]:
        return Files(self.root, self.paths.take(indices)), np.arange(len(indices))
