"""How loops are compiled to machine code. Numba takes half a second to start, so import this only for real work.

Numba notices a change only in a function's own file. So a compiled function never calls one from another file.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# Fusing a multiplication with an addition is the only liberty taken, so NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Machine code that runs without Python's lock, and is kept on disk after its first use."""
    try:
        return njit(cache=True, **_OPTIONS | options)(function)
    except RuntimeError:  # no folder can be written, as in some containers
        return njit(**_OPTIONS | options)(function)


def compiled_sum(function: Callable[..., Any]) -> Any:
    """For a loop that may also add its terms in any order, which lets it use vectors."""
    return compiled(function, fastmath={"contract", "reassoc"})


def inlined(function: Callable[..., Any]) -> Any:
    """For a small function that only compiled ones call."""
    return njit(forceinline=True, **_OPTIONS)(function)
