"""Where clips' audio is kept. A store numbers its clips from 0, and holds no audio itself."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sascf.audio.decoding import AudioFile, open_audio, open_stream
from sascf.storage.digests import digest_of


class Store(ABC):
    @abstractmethod
    def file(self, index: int) -> Path:
        """The file that holds this clip."""

    @abstractmethod
    def name(self, index: int) -> str:
        """The clip, for messages."""

    @abstractmethod
    def open(self, index: int) -> AbstractContextManager[AudioFile]: ...

    @abstractmethod
    def only(self, indices: pa.Array) -> tuple[Store, pa.Array]:
        """A store for just these clips, and their numbers in it."""

    def fingerprint(self, index: int) -> str:
        file = self.file(index)
        try:
            status = file.stat()
        except OSError:
            return digest_of(self.name(index))
        return digest_of(
            str(file.resolve()), self.name(index).removeprefix(str(file)), status.st_size, status.st_mtime_ns
        )


@dataclass(frozen=True)
class Files(Store):
    """One file per clip."""

    root: Path
    paths: pa.Array  # relative to the root, or absolute

    def file(self, index: int) -> Path:
        return self.root / self.paths[index].as_py()

    def name(self, index: int) -> str:
        return str(self.file(index))

    def open(self, index: int) -> AbstractContextManager[AudioFile]:
        return open_audio(self.file(index))

    def only(self, indices: pa.Array) -> tuple[Store, pa.Array]:
        return Files(self.root, self.paths.take(indices)), pa.array(range(len(indices)), pa.int64())


@dataclass(frozen=True)
class ParquetRows(Store):
    """A Parquet file with a clip in each row."""

    path: Path

    def file(self, index: int) -> Path:
        return self.path

    def name(self, index: int) -> str:
        return f"{self.path}, row {index}"

    def open(self, index: int) -> AbstractContextManager[AudioFile]:
        return open_stream(io.BytesIO(_column(self.path)[index]["bytes"].as_py()))

    def only(self, indices: pa.Array) -> tuple[Store, pa.Array]:
        return self, indices


@lru_cache(1)
def _column(path: Path) -> pa.ChunkedArray:
    return pq.read_table(path, columns=["audio"], partitioning=None)["audio"]
