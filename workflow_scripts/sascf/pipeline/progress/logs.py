"""Reading what jobs write to their logs."""

import os
import re
from pathlib import Path

_TAIL_BYTES = 1 << 16
_FAULT_STARTS = ("Error: ", "Traceback (most recent call last)")  # ours, and a bug's
_MOST_MESSAGE_LINES = 30
_MOST_REMARKS = 10  # of one job. Someone else's codec may print a line for each clip


def last_line(log: Path) -> str:
    """It may be the latest state of a progress bar."""
    lines = _tail(log).strip().splitlines()
    return lines[-1].strip() if lines else ""


def fault_in(log: Path) -> str:
    """Our own message if there is one, and else a traceback. It is empty if the job died without a word."""
    text = _tail(log)
    for start in _FAULT_STARTS:
        if found := re.search(f"^{re.escape(start)}.*", text, re.MULTILINE | re.DOTALL):
            first, *rest = found[0].strip().splitlines()
            if len(rest) > _MOST_MESSAGE_LINES:
                rest = ["...", *rest[-_MOST_MESSAGE_LINES:]]
            return "\n".join([first, *rest])
    return ""


def _tail(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


class Follower:
    """Follows the log of one running job."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._position = 0
        self._remarks = 0
        self._is_over = False

    def new_remarks(self) -> list[str]:
        """The whole lines since the last call, without progress bars. A fault is left for when the job has failed."""
        remarks = []
        for line in [] if self._is_over else self._new_lines():
            if line.startswith(_FAULT_STARTS):
                self._is_over = True
            elif line.strip() and "\r" not in line:
                self._remarks += 1
                self._is_over = self._remarks > _MOST_REMARKS
                remarks.append(f"The rest is in {self.log}" if self._is_over else line)
            if self._is_over:
                break
        return remarks

    def _new_lines(self) -> list[str]:
        try:
            with self.log.open("rb") as file:
                file.seek(self._position)
                whole, ending, _ = file.read().rpartition(b"\n")
        except OSError:
            return []
        self._position += len(whole + ending)
        return re.split(r"\r?\n", whole.decode(errors="replace").removesuffix("\r"))
