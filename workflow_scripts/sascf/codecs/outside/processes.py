"""What a codec's program and a Python codec's process have in common: how they end."""

import signal
import subprocess
from contextlib import suppress


class Fault(Exception):
    """What a codec did wrong and the remedy, worded to follow "Codec X"."""


def timed_out(seconds: float) -> Fault:
    return Fault(f"did not answer within {seconds:g} s, and was stopped. If it is only slow, raise its timeout_s.")


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    cause = signal.strsignal(-status) or f"signal {-status}"
    return f"crashed ({cause}{', perhaps for lack of memory' if -status == signal.SIGKILL else ''})"


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """It has no process group of its own, so that whatever stops a whole job stops its codec too."""
    if process.poll() is not None:
        return
    import psutil

    with suppress(psutil.Error):
        for each in (process, *psutil.Process(process.pid).children(recursive=True)):
            with suppress(psutil.Error):
                each.kill()
    process.wait()
