"""What a results folder says of its latest run, to any process on any host. Nothing here writes."""

import fcntl
import socket
from pathlib import Path

from sascf.pipeline.layout import Layout
from sascf.pipeline.progress.journal import State, read_journal
from sascf.pipeline.progress.monitor import SIGN_OF_LIFE_S
from sascf.pipeline.progress.tally import Tally

_MISSED_SIGNS = 4  # a network file system shows new lines up to a minute late


def latest_run(layout: Layout) -> Tally | None:
    journal = read_journal(layout.journal)
    return Tally(*journal) if journal else None


def is_alive(tally: Tally, layout: Layout, now: float) -> bool:
    """The run's lock tells at once. Another host may not see that lock, and goes by the journal's signs of life."""
    if tally.has_ended:
        return False
    is_locked = _is_locked(layout.lock)
    if is_locked or (is_locked is False and tally.outline.host == socket.gethostname()):
        return is_locked
    return now - tally.last_heard < _MISSED_SIGNS * SIGN_OF_LIFE_S


def _is_locked(path: Path) -> bool | None:
    """None if the file system cannot tell. A run that is just starting tries for longer than this look lasts."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    except OSError:
        return None
    return False


def mark_deleted(tally: Tally, results: Path) -> list[Path]:
    """Count a job as left if one of its products has gone since. Returns those files."""
    deleted = []
    for job in tally.having(State.BUILT):
        if gone := [results / name for name in job.planned.products if not (results / name).exists()]:
            job.state = State.LEFT
            deleted += gone
    return deleted
