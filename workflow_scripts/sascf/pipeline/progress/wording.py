"""How a run's state is put into words."""

from pathlib import Path
from textwrap import indent

from sascf.pipeline.progress.forecast import seconds_left
from sascf.pipeline.progress.journal import State
from sascf.pipeline.progress.tally import Tally
from sascf.seeding import grouped

_MOST_FAULTS = 10


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """No more exact than an estimate deserves."""
    if seconds < 100:
        return f"{max(round(seconds), 1)} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


def jobs_built(tally: Tally) -> str:
    return f"{len(tally.having(State.BUILT)):,} of {counted(len(tally.jobs), 'job')} built"


def progress_line(tally: Tally, now: float) -> str:
    """Such as: 57 of 190 jobs built, 2 running, about 40 s left"""
    parts = [jobs_built(tally)]
    for state in (State.RUNNING, State.QUEUED, State.FAILED):
        if jobs := tally.having(state):
            parts.append(f"{len(jobs):,} {state}")
    lost = tally.blocked() | {place for place, job in enumerate(tally.jobs) if job.state is State.FAILED}
    if left_s := seconds_left(tally, now, without=lost):
        parts.append(f"about {duration(left_s)} left")
    return ", ".join(parts)


def faults(tally: Tally, results: Path) -> list[str]:
    """Each message once, under the first job that gave it."""
    jobs_by_message = grouped((job.message, job.planned) for job in tally.having(State.FAILED))
    lines = []
    for message, (first, *others) in list(jobs_by_message.items())[:_MOST_FAULTS]:
        more = f" and {counted(len(others), 'other job')}" if others else ""
        lines += [f"Failed: {first.name}{more}", indent(message, "  "), f"  Log: {results / first.log}"]
    if unlisted := list(jobs_by_message.values())[_MOST_FAULTS:]:
        lines.append(f"Failed: {counted(sum(map(len, unlisted)), 'other job')}, with logs beside those")
    if blocked := tally.blocked():
        lines.append(f"Held up by that: {counted(len(blocked), 'job')}.")
    return lines


def way_on(tally: Tally) -> str:
    """After a run that ended early."""
    if not tally.having(State.FAILED):
        return "Run the same command again to go on."
    return "Fix the cause, and run the same command again. What is built is kept."
