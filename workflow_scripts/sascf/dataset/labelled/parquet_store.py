"""The audio in a Parquet file's rows, read in place."""

import os
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sascf.audio.decoding import AudioFile, open_bytes
from sascf.audio.flac_frames import flac_window
from sascf.audio.signal import Audio, UnusableAudio
from sascf.dataset.labelled.pages import find_cells
from sascf.dataset.labelled.stores import Store
from sascf.errors import SascfError
from sascf.storage.digests import digest_of

_KNOWN_GROUPS = 1 << 15  # 2 KB each: three times the full dataset
_BATCH_ROWS, _HELD_BATCHES = 50, 3  # threads that read in order fall a little behind each other
_BUFFER_BYTES = 1 << 20


class Stamp(NamedTuple):
    size: int
    modified_ns: int

    @classmethod
    def of(cls, file: Path | int) -> Stamp:
        status = os.stat(file)  # noqa: PTH116
        return cls(status.st_size, status.st_mtime_ns)


@dataclass(frozen=True)
class ParquetRows(Store):
    path: Path
    stamp: Stamp  # when its labels were read
    content: str  # names the file's content
    column: str  # the leaf that holds the audio, such as audio.bytes
    nullable: bool
    first_rows: tuple[int, ...]  # of each row group, and then the count of rows
    start_bytes: tuple[int | None, ...]  # of each group's audio, unless that is compressed

    @classmethod
    def of(cls, path: Path, metadata: pq.FileMetaData, column: str, content: str | None) -> ParquetRows:
        leaf = [metadata.schema.column(number).path for number in range(metadata.num_columns)].index(column)
        chunks = [metadata.row_group(number).column(leaf) for number in range(metadata.num_row_groups)]
        stamp = Stamp.of(path)
        return cls(
            path=path,
            stamp=stamp,
            content=content or digest_of(str(path.absolute()), stamp),
            column=column,
            nullable=metadata.schema.column(leaf).max_definition_level > 0,
            first_rows=(0, *np.cumsum([chunk.num_values for chunk in chunks]).tolist()),
            start_bytes=tuple(chunk.data_page_offset if _is_plain(chunk) else None for chunk in chunks),
        )

    @property
    def is_compressed(self) -> bool:
        """If so, reading one clip takes decoding its neighbours too."""
        return None in self.start_bytes

    def file(self, index: int) -> Path:
        return self.path

    def name(self, index: int) -> str:
        return f"{self.path}, row {index},"

    def fingerprint(self, index: int) -> str:
        return digest_of(self.content, index)

    def open(self, index: int) -> AbstractContextManager[AudioFile]:
        return open_bytes(self.encoded(index), self.name(index))

    def window(self, index: int, start_s: float, seconds: float) -> tuple[Audio, int]:
        return flac_window(self.encoded(index), start_s, seconds) or super().window(index, start_s, seconds)

    def encoded(self, index: int) -> bytes:
        """The audio file in this row."""
        group = bisect_right(self.first_rows, index) - 1
        row = index - self.first_rows[group]
        try:
            with self.path.open("rb", buffering=0) as file:
                if Stamp.of(file.fileno()) != self.stamp:
                    raise SascfError(f"{self.path} changed after its labels were read. Start again.")
                if (cells := _cells(self, group)) is not None:
                    start, end = cells[row].tolist()
                    return os.pread(file.fileno(), end - start, start)
            data = _scanner(self, group).cell(row)
        except (pa.ArrowException, OSError, StopIteration) as error:
            raise UnusableAudio(self.name(index), "unreadable (its file is damaged or gone)") from error
        if data is None:
            raise UnusableAudio(self.name(index), "stored without its audio", "Embed the audio in the file.")
        return data


def _is_plain(chunk: pq.ColumnChunkMetaData) -> bool:
    return chunk.compression == "UNCOMPRESSED" and not chunk.has_dictionary_page


@lru_cache(_KNOWN_GROUPS)
def _cells(store: ParquetRows, group: int) -> NDArray[np.int64] | None:
    if (start_byte := store.start_bytes[group]) is None:
        return None
    rows = store.first_rows[group + 1] - store.first_rows[group]
    with store.path.open("rb", buffering=0) as file:
        return find_cells(file, start_byte, rows, nullable=store.nullable)


class _Scanner:
    """Moves forward through a row group that pyarrow must decode. A group may be a whole file, so little is held."""

    def __init__(self, store: ParquetRows, group: int) -> None:
        self._store, self._group, self._lock = store, group, threading.Lock()
        self._restart()

    def cell(self, row: int) -> bytes | None:
        with self._lock:
            if row < self._rows_read - sum(map(len, self._held)):
                self._restart()
            while row >= self._rows_read:
                self._held.append(next(self._ahead))
                self._rows_read += len(self._held[-1])
            return pa.chunked_array(self._held)[row - self._rows_read].as_py()

    def _restart(self) -> None:
        self._ahead, self._rows_read = _batches(self._store, self._group), 0
        self._held: deque[pa.Array] = deque(maxlen=_HELD_BATCHES)


def _batches(store: ParquetRows, group: int) -> Iterator[pa.Array]:
    with pq.ParquetFile(store.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(_BATCH_ROWS, [group], [store.column], use_threads=False):
            cells = batch.column(0)
            yield cells.flatten()[0] if pa.types.is_struct(cells.type) else cells


_scanner = lru_cache(2)(_Scanner)
os.register_at_fork(after_in_child=_scanner.cache_clear)  # another thread may have held a scanner's lock
