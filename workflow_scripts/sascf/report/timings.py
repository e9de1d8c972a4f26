"""Where a build's time went."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sascf.seeding import grouped

_LEAST_SAMPLED_S = 1  # Snakemake looks at a job's memory only twice a second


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


def read_timing(stage: str, file: Path) -> Timing | None:
    """From one of Snakemake's benchmark files, unless that is missing or cut short."""
    try:
        with file.open(encoding="utf-8") as lines:
            row = next(csv.DictReader(lines, delimiter="\t"))
        seconds = float(row["s"])
        is_sampled = seconds >= _LEAST_SAMPLED_S and row["max_rss"] not in ("NA", "-")
        return Timing(stage, seconds, megabytes=round(float(row["max_rss"])) if is_sampled else 0)
    except OSError, KeyError, TypeError, ValueError, StopIteration:
        return None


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
