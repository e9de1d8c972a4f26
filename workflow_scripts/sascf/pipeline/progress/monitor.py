"""Watches a run from its main process: keeps the journal, passes on what jobs say, and shows the line of progress."""

import shutil
import threading
import time
from enum import Enum, auto

from sascf.pipeline.layout import Layout
from sascf.pipeline.progress import wording
from sascf.pipeline.progress.console import Console
from sascf.pipeline.progress.journal import Event, Outline, State, append_event, start_journal
from sascf.pipeline.progress.logs import Follower, fault_in, last_line
from sascf.pipeline.progress.tally import Tally
from sascf.storage.text import printable

SIGN_OF_LIFE_S = 30
_LOCAL_TICK_S, _CLUSTER_TICK_S = 0.5, 5  # a cluster has hundreds of logs, on a slow disk
_FULL_DISK_BYTES = 1 << 20


class Shown(Enum):
    NOTHING = auto()
    REMARKS = auto()  # what jobs print, and their faults
    PROGRESS = auto()  # those, and the line


class Monitor:
    """Jobs are known by their place in the outline. Any thread may report on them."""

    def __init__(self, layout: Layout, outline: Outline, console: Console, shown: Shown) -> None:
        self.tally = Tally(outline)
        self._layout, self._console, self._shown = layout, console, shown
        self._followers: dict[int, Follower] = {}  # of the jobs that are queued or running
        self._said: set[str] = set()
        self._lock = threading.RLock()
        self._is_stopped = threading.Event()
        start_journal(layout.journal, outline)

    def start(self) -> None:
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def job_submitted(self, place: int) -> None:
        with self._lock:
            self._followers[place] = Follower(self._layout.results / self.tally.jobs[place].planned.log)
            self._note(Event(time.time(), place, State.QUEUED if self.tally.outline.on_cluster else State.RUNNING))

    def job_finished(self, place: int) -> None:
        with self._lock:
            self._stop_following(place)
            self._note(Event(time.time(), place, State.BUILT))

    def job_failed(self, place: int, scheduler_message: str) -> None:
        with self._lock:
            self._stop_following(place)
            planned = self.tally.jobs[place].planned
            log = self._layout.results / planned.log
            message = fault_in(log) or scheduler_message.strip() or self._silent_death(last_line(log))
            self._note(Event(time.time(), place, State.FAILED, "\n".join(map(printable, message.splitlines()))))
            if message not in self._said:
                self._said.add(message)
                self._say(f"Failed: {planned.name}. {printable(message.splitlines()[0])}")

    def make_room(self) -> None:
        """For someone else to print."""
        with self._lock:
            self._console.make_room()

    def stop(self) -> None:
        with self._lock:
            if not self._is_stopped.is_set():
                self._is_stopped.set()
                self._note(Event(time.time(), is_last=True))
                self._console.make_room()

    def tick(self) -> None:
        now = time.time()
        with self._lock:
            if self._is_stopped.is_set():
                return
            for place, follower in self._followers.items():
                if self.tally.jobs[place].state is State.QUEUED and follower.log.exists():
                    self._note(Event(now, place, State.RUNNING))
                self._pass_on(follower)
            if now - self.tally.last_heard >= SIGN_OF_LIFE_S:
                self._note(Event(now))
            elapsed_s = now - self.tally.outline.started
            if self._shown is Shown.PROGRESS and self._console.wants_line(elapsed_s):
                self._console.show_line(wording.progress_line(self.tally, now), elapsed_s, detail=self._oldest_job())

    def _keep_ticking(self) -> None:
        while not self._is_stopped.wait(_CLUSTER_TICK_S if self.tally.outline.on_cluster else _LOCAL_TICK_S):
            self.tick()

    def _note(self, event: Event) -> None:
        self.tally.apply(event)
        append_event(self._layout.journal, event)

    def _stop_following(self, place: int) -> None:
        if follower := self._followers.pop(place, None):
            self._pass_on(follower)

    def _pass_on(self, follower: Follower) -> None:
        """Hundreds of jobs may give the same warning."""
        for remark in follower.new_remarks():
            if remark not in self._said:
                self._said.add(remark)
                self._say(printable(remark))

    def _say(self, text: str) -> None:
        if self._shown is not Shown.NOTHING:
            self._console.say(text)

    def _oldest_job(self) -> str:
        running = (self.tally.jobs[place] for place in self._followers)
        return next((f"[{job.planned.name}]" for job in running if job.state is State.RUNNING), "")

    def _silent_death(self, last_words: str) -> str:
        if shutil.disk_usage(self._layout.results).free < _FULL_DISK_BYTES:
            return f"The disk of {self._layout.results} is full. Free some space."
        message = "The job ended without an error message, as one does that is killed for want of memory."
        return f"{message} Its last line: {last_words}" if last_words else message
