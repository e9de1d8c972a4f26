"""A voice's `.index`: faiss's `IVF,Flat` format, read and searched without faiss."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sascf.errors import SascfError
from sascf.voices.base import Floats, nearest, weighted_mean
from sascf.voices.catalogue import LARGEST_INDEX_BYTES, Member

NEIGHBOURS = 8
_SQUARED_L2 = 1


@dataclass(frozen=True)
class Index:
    centroids: Floats
    lists: list[Floats]  # the vectors nearest to each centroid

    @classmethod
    def exact(cls, vectors: Floats) -> Index:
        """One list, so that every vector is searched."""
        return cls(centroids=vectors[:1], lists=[vectors])

    def retrieve(self, frames: Floats) -> Floats:
        """Each frame's nearest vectors within its nearest centroid's list, averaged. An empty list keeps the frame."""
        nearest_centroids, _ = nearest(frames, self.centroids, 1)
        homes = nearest_centroids[:, 0]
        result = frames.copy()
        for home in np.unique(homes):
            if len(vectors := self.lists[home]):
                rows, squared = nearest(frames[homes == home], vectors, NEIGHBOURS)
                result[homes == home] = weighted_mean(vectors[rows], squared)
        return result


def choose_index(candidates: Sequence[Member], width: int) -> Index | None:
    """The one that holds vectors. Downloads often have its empty `trained_` twin beside it."""
    indexes = {member: read_index(member) for member in candidates}
    filled = [member for member, index in indexes.items() if any(map(len, index.lists))]
    if candidates and not filled:
        raise SascfError(f"{candidates[0]} holds no vectors. Use the voice's added_*.index instead, or remove it.")
    if len(filled) > 1:
        raise SascfError(f"{filled[0]} and {filled[1]} could both be the voice's index. Remove one.")
    if filled and (found := indexes[filled[0]].centroids.shape[1]) != width:
        raise SascfError(
            f"{filled[0]} has vectors {found} wide, but the voice takes {width}. Use the index that was made with "
            "this voice, or remove it."
        )
    return indexes[filled[0]] if filled else None


def read_index(member: Member) -> Index:
    with member.open(LARGEST_INDEX_BYTES) as file:
        try:
            return _parse(file)
        except (ValueError, IndexError, struct.error) as error:
            raise SascfError(
                f"{member} is truncated, or not a faiss IVF,Flat index. Download it again, or remove it."
            ) from error


class _Reader:
    """Little-endian values from a file. In a layout, `x` skips a byte that a search does not need."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def fields(self, layout: str) -> tuple[Any, ...]:
        record = struct.Struct(f"<{layout}")
        return record.unpack(self._file.read(record.size))

    def array(self, kind: str, count: int) -> NDArray[Any]:
        size = count * np.dtype(kind).itemsize
        if size > LARGEST_INDEX_BYTES:
            raise ValueError("impossible size")
        return np.frombuffer(self._file.read(size), kind, count)


def _parse(file: IO[bytes]) -> Index:
    """The file holds a header, a flat index of the centroids, a map from ids to lists, and the lists."""
    reader = _Reader(file)
    kind, width, vector_count, metric, list_count = reader.fields("4s i q 17x i Q 8x")
    centroid_kind, centroid_values = reader.fields("4s 33x Q")
    if (kind, centroid_kind, metric) != (b"IwFl", b"IxF2", _SQUARED_L2):
        raise ValueError("another kind of index")
    if width < 1 or list_count < 1 or centroid_values != list_count * width:
        raise ValueError("inconsistent centroids")
    centroids = reader.array("<f4", centroid_values).reshape(list_count, width)

    (mapped_ids,) = reader.fields("x Q")
    reader.array("<i8", mapped_ids)

    sizes = _list_sizes(reader, list_count)
    if len(sizes) != list_count or sizes.sum() != vector_count:
        raise ValueError("inconsistent lists")
    lists = []
    for size in sizes.tolist():
        lists.append(reader.array("<f4", size * width).reshape(size, width))
        reader.array("<i8", size)  # the vectors' ids
    if not all(np.isfinite(part).all() for part in (centroids, *lists)):
        raise ValueError("not finite")
    return Index(centroids, lists)


def _list_sizes(reader: _Reader, list_count: int) -> NDArray[np.uint64]:
    kind, layout, stored_count = reader.fields("4s 16x 4s Q")
    if kind != b"ilar":
        raise ValueError("another kind of lists")
    stored = reader.array("<u8", stored_count)
    if layout != b"sprs":
        return stored
    numbers, filled_sizes = stored.reshape(-1, 2).T  # a sparse layout names only the lists that hold vectors
    sizes = np.zeros(list_count, np.uint64)
    sizes[numbers] = filled_sizes
    return sizes
