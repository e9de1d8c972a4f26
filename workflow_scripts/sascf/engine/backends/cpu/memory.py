"""Arrays that start on a cache line, and scratch space that stays warm because every layer uses the same."""

import math
import threading

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LINE_VALUES = 16  # in a cache line
_own = threading.local()


def allocate(*shape: int) -> Floats:
    """Uninitialised."""
    size = math.prod(shape)
    spacious = np.empty(size + LINE_VALUES, np.float32)
    skipped = -(spacious.ctypes.data // spacious.itemsize) % LINE_VALUES
    return spacious[skipped : skipped + size].reshape(shape)


def aligned_copy(array: Floats) -> Floats:
    copy = allocate(*array.shape)
    copy[...] = array
    return copy


def scratch(purpose: str, *shape: int) -> Floats:
    """Uninitialised, and this thread's own until it next asks for the same purpose."""
    size = math.prod(shape)
    spaces: dict[str, Floats] = vars(_own)
    if purpose not in spaces or len(spaces[purpose]) < size:
        spaces[purpose] = allocate(size)
    return spaces[purpose][:size].reshape(shape)
