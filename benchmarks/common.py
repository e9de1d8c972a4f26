"""Timing, and printing tables that paste into the docs."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The quickest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)


def ensure_standins(folder: Path, cases: Iterable[str]) -> Path:
    """Stand-ins cost exactly what the published weights do."""
    from tests.reference import standin

    for case in cases:
        if not (folder / case).exists():
            standin.write(case, folder)
    return folder
