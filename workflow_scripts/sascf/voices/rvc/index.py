"""A voice's `.index`: faiss's `IVF,Flat` format, read and searched without faiss."""

from __future__ import annotations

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

    def retrieve(self, frames: Floats) -> Floats:
        """Each frame's nearest vectors within its nearest centroid's list, averaged. An empty list keeps the frame."""
        homes, result = nearest(frames, self.centroids, 1)[0][:, 0], frames.copy()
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


def _parse(file: IO[bytes]) -> Index:
    def fields(layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    def array(kind: str, count: int) -> NDArray[Any]:
        if count * np.dtype(kind).itemsize > LARGEST_INDEX_BYTES:
            raise ValueError("impossible size")
        return np.frombuffer(file.read(count * np.dtype(kind).itemsize), kind, count)

    kind, width, total, metric, count = fields("4siq17xiQ8x")
    coarse, values = fields("4s33xQ")
    if (kind, coarse, metric) != (b"IwFl", b"IxF2", _SQUARED_L2) or width < 1 or not 0 < values == count * width:
        raise ValueError("another kind of index")
    centroids = array("<f4", values).reshape(count, width)
    array("<i8", fields("xQ")[0])  # a map from ids to lists, which a search does not need
    lists, layout, stored = fields("4s16x4sQ")
    sizes = array("<u8", stored)
    if layout == b"sprs":
        sizes, pairs = np.zeros(count, np.uint64), sizes.reshape(-1, 2)
        sizes[pairs[:, 0]] = pairs[:, 1]
    if lists != b"ilar" or len(sizes) != count or sizes.sum() != total:
        raise ValueError("inconsistent lists")
    vectors = []
    for size in sizes.tolist():
        vectors.append(array("<f4", size * width).reshape(size, width))
        array("<i8", size)
    if not all(np.isfinite(part).all() for part in (centroids, *vectors)):
        raise ValueError("not finite")
    return Index(centroids, vectors)
