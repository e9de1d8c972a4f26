"""Locks between processes, also on a file system that has none, as on many clusters."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.errors import SascfError

if TYPE_CHECKING:
    from filelock import BaseFileLock

QUIET_WAIT_S = 10
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)


class Busy(SascfError):
    """Another process holds the lock."""


@contextmanager
def locked(path: Path, *, if_busy: str | None = None) -> Iterator[None]:
    """Hold the lock file at `path`. If another process has it, wait, or raise `Busy` with the message `if_busy`.

    A lock ends with its process. Where the file system has no locks, a marker file stands in. A killed process's
    marker is taken over on the same host. On another host nobody can tell, so the message names the file to delete.
    """
    from filelock import FileLock, SoftFileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = _acquire(FileLock(path, fallback_to_soft=False), if_busy, advice="")
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        marker = path.with_name(f"{path.name}.held")
        lock = _acquire(SoftFileLock(marker), if_busy, advice=f" If that process was killed, delete {marker}.")
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: BaseFileLock, if_busy: str | None, advice: str) -> BaseFileLock:
    from filelock import Timeout

    try:
        lock.acquire(timeout=QUIET_WAIT_S if if_busy is None else 0.2)  # a moment, to clear a dead process's marker
    except Timeout as error:
        if if_busy is not None:
            raise Busy(if_busy + advice) from error
        print(f"Waiting for another process, which holds {lock.lock_file}.{advice}", file=sys.stderr, flush=True)
        lock.acquire()
    return lock
