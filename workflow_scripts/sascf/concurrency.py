"""Overlapping input with computation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def prefetch(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made in a background thread while the caller works on the one before."""
    iterator = iter(items)

    def advance() -> list[Item]:
        return next(([item] for item in iterator), [])

    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(advance)
        while ready := coming.result():
            coming = worker.submit(advance)
            yield ready.pop()
