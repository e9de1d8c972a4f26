"""Where a build's time went."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sascf.seeding import grouped


class Timing(NamedTuple):
    """Of one job."""

    stage: str
    seconds: float
    megabytes: float  # at its peak, or 0 if unknown


class Stage(NamedTuple):
    name: str
    jobs: int
    seconds: float
    megabytes: float  # of its largest job
    share: float  # of all the time


def by_stage(timings: Sequence[Timing]) -> list[Stage]:
    """The slowest first."""
    jobs_of = grouped((timing.stage, timing) for timing in timings)
    total_s = sum(timing.seconds for timing in timings) or 1
    stages = []
    for name, jobs in jobs_of.items():
        seconds = sum(job.seconds for job in jobs)
        megabytes = max(job.megabytes for job in jobs)
        stages.append(Stage(name, jobs=len(jobs), seconds=seconds, megabytes=megabytes, share=seconds / total_s))
    return sorted(stages, key=lambda stage: -stage.seconds)
