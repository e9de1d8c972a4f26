"""Threads: how many to use, and overlapping input with computation."""

from __future__ import annotations

import os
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


def thread_count() -> int:
    """The threads that this process may use. Snakemake states a job's in OMP_NUM_THREADS."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(stated), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
