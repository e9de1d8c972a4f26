"""Threads: how many to use, and overlapping input with computation."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait

_MOST_WORKERS = 16  # more would only queue for Python's lock, each holding a clip


def prefetch[Item](items: Iterable[Item], worker: Executor | None = None) -> Iterator[Item]:
    """The same items, each made in a background thread while the caller works on the one before."""
    if worker is None:
        with ThreadPoolExecutor(1) as own_worker:
            yield from prefetch(items, own_worker)
        return
    iterator = iter(items)

    def advance() -> list[Item]:
        return next(([item] for item in iterator), [])

    coming = worker.submit(advance)
    try:
        while ready := coming.result():
            coming = worker.submit(advance)
            yield ready.pop()
    finally:
        wait([coming])


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on this process's threads, in order. It works only a few items ahead of the caller."""
    workers = min(thread_count(), _MOST_WORKERS)
    if workers == 1:
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) >= 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def padded_groups[Item](items: Iterable[Item], length: Callable[[Item], int], *, limit: float) -> Iterator[list[Item]]:
    """Runs of neighbours that stay within the limit when each is padded to the longest. None is empty."""
    group: list[Item] = []
    longest = 0
    for item in items:
        longest = max(longest, length(item))
        if group and (len(group) + 1) * longest > limit:
            yield group
            group, longest = [], length(item)
        group.append(item)
    if group:
        yield group


def thread_count() -> int:
    """The threads that this process may use. Snakemake states a job's in OMP_NUM_THREADS."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(stated), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
