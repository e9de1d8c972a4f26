"""Where a run stands, after the events so far."""

from collections.abc import Iterable
from dataclasses import dataclass

from sascf.pipeline.progress.journal import Event, Outline, PlannedJob, State


@dataclass
class TrackedJob:
    planned: PlannedJob
    state: State
    since: float  # when it entered that state
    took_s: float | None
    message: str = ""


class Tally:
    def __init__(self, outline: Outline, events: Iterable[Event] = ()) -> None:
        self.outline = outline
        self.jobs = [
            TrackedJob(job, State.LEFT if job.is_due else State.BUILT, outline.started, job.earlier_s)
            for job in outline.jobs
        ]
        self.last_heard = outline.started
        self.has_ended = False
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.last_heard = event.time
        self.has_ended |= event.is_last
        if event.job is None or event.state is None:
            return
        job = self.jobs[event.job]
        if event.state is State.BUILT:
            job.took_s = event.time - job.since
        job.state, job.since, job.message = event.state, event.time, event.message

    def having(self, *states: State) -> list[TrackedJob]:
        return [job for job in self.jobs if job.state in states]

    @property
    def is_complete(self) -> bool:
        return all(job.state is State.BUILT for job in self.jobs)

    def blocked(self) -> set[int]:
        """The places of the jobs that cannot run, because one that they need has failed."""
        failed = {place for place, job in enumerate(self.jobs) if job.state is State.FAILED}
        stuck = set(failed)
        for place, job in enumerate(self.jobs):
            if job.state is State.LEFT and not stuck.isdisjoint(job.planned.needs):
                stuck.add(place)
        return stuck - failed
