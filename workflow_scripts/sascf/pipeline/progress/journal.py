"""The journal of the latest run, in JSON lines: first its jobs, then a line for each thing that happened.

It only informs people. What is current, and what is made again, follows from the records alone.
"""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.documents import document_text, parse_document
from sascf.storage.files import write_text

FORMAT = 1


class State(StrEnum):
    LEFT = "left"
    QUEUED = "queued"  # handed to a cluster's scheduler
    RUNNING = "running"
    BUILT = "built"
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class PlannedJob:
    """Its paths are relative to the results folder, which may be moved."""

    rule: str
    name: str  # the rule and its wildcards, for people
    kind: str  # jobs of one kind work at one pace
    log: str
    products: list[str]  # its outputs, apart from intermediates that users may delete
    needs: list[int]  # the jobs that it waits for, by their place in the outline: all come before it
    is_due: bool
    guess_s: float
    earlier_s: float | None = None  # what it took, if an earlier run built it
    threads: int = 1
    gpus: int = 0


@dataclass(frozen=True, kw_only=True)
class Outline:
    """A run as it starts, with every job that its targets need."""

    format: int = FORMAT
    started: float  # in seconds since the epoch, like all times here
    host: str
    targets: list[str]
    on_cluster: bool
    slots: int  # cores, or on a cluster the most jobs at once
    gpus: int
    jobs: list[PlannedJob]


@dataclass(frozen=True)
class Event:
    """A job's new state. Without a job, it is a sign of life or the end of the run."""

    time: float
    job: int | None = None
    state: State | None = None
    message: str = ""  # why the job failed
    is_last: bool = False


@dataclass(frozen=True)
class _Versioned:
    format: int


def start_journal(path: Path, outline: Outline) -> None:
    write_text(path, document_text(outline))


def append_event(path: Path, event: Event) -> None:
    with suppress(OSError), path.open("a", encoding="utf-8") as journal:  # a full disk is for the jobs to report
        journal.write(document_text(event))


def read_journal(path: Path) -> tuple[Outline, list[Event]] | None:
    """None if there is no journal, or none that can be read."""
    try:
        first, *lines = path.read_bytes().splitlines()
        if (version := parse_document(first, _Versioned).format) > FORMAT:
            raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
        outline = parse_document(first, Outline)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None
    events = []
    for line in lines:
        with suppress(ValueError):  # the run may be writing this line, or have been killed while it did
            events.append(parse_document(line, Event))
    return outline, events
