"""The time that a run still needs: first guesses, corrected by the jobs that have finished."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sascf.pipeline.progress.journal import PlannedJob, State
from sascf.pipeline.progress.tally import Tally, TrackedJob

_TRUST_IN_GUESS = 0.25  # against one finished job of the same size
_OVERDUE_SHARE = 0.2  # a job that outlasts its forecast is given this share of its time so far
_LONG_QUEUE_S = 60
_DOWNLOADING_RULES = ("download", "backbone")
_ALL_JOBS = ""


class Paces:
    """How much longer than guessed jobs take: overall, by rule and by kind."""

    def __init__(self, jobs: Iterable[TrackedJob]) -> None:
        self._taken_s: dict[str, float] = defaultdict(float)
        self._guessed_s: dict[str, float] = defaultdict(float)
        for job in jobs:
            if job.state is State.BUILT and job.took_s is not None:
                for group in _groups_of(job.planned):
                    self._taken_s[group] += job.took_s
                    self._guessed_s[group] += job.planned.guess_s

    def seconds_for(self, job: PlannedJob) -> float:
        """Each narrower group corrects the pace of the one before, as far as its evidence weighs."""
        pace, weight_s = 1.0, _TRUST_IN_GUESS * job.guess_s
        for group in _groups_of(job):
            pace = (self._taken_s[group] + pace * weight_s) / (self._guessed_s[group] + weight_s)
        return pace * job.guess_s


def _groups_of(job: PlannedJob) -> list[str]:
    """From the widest to the narrowest. Downloads say nothing about the machine's speed."""
    own = list(dict.fromkeys([job.rule, job.kind]))
    return own if job.rule.startswith(_DOWNLOADING_RULES) else [_ALL_JOBS, *own]


def seconds_left(tally: Tally, now: float, *, without: Collection[int] = ()) -> float:
    """The longest of three: the work shared among the cores, that among the GPUs, and the longest chain of jobs.

    `without` holds the places of jobs that will not run.
    """
    paces, outline = Paces(tally.jobs), tally.outline
    slot_s = gpu_s = 0.0
    finishes_s: list[float] = []  # how soon each job could be done, given cores without limit
    for place, job in enumerate(tally.jobs):
        planned = job.planned
        if job.state is State.BUILT or place in without:
            finishes_s.append(0)
            continue
        needed_s = paces.seconds_for(planned)
        if job.state is State.RUNNING:
            spent_s = now - job.since
            needed_s = max(needed_s - spent_s, _OVERDUE_SHARE * spent_s)
        slot_s += needed_s * (1 if outline.on_cluster else planned.threads)
        gpu_s += needed_s * planned.gpus
        finishes_s.append(needed_s + max((finishes_s[need] for need in planned.needs), default=0))
    return max(slot_s / _slots(tally, now), gpu_s / outline.gpus if outline.gpus else 0, *finishes_s)


def _slots(tally: Tally, now: float) -> int:
    """While a cluster keeps jobs waiting, it grants no more slots than are in use."""
    if any(now - job.since > _LONG_QUEUE_S for job in tally.having(State.QUEUED)):
        return max(len(tally.having(State.RUNNING)), 1)
    return tally.outline.slots
