"""One line of progress, beneath whatever else a run has to say."""

import os
from contextlib import suppress
from typing import TextIO

_ERASE_LINE = "\r\x1b[K"
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 15, 1800  # between lines in a log
_PAUSE_SHARE = 0.25  # of the time so far


class Console:
    """On a terminal the line is rewritten in place. In a log it is repeated, ever more rarely."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._is_line_shown = False
        self._next_line_s = 0.0

    def wants_line(self, elapsed_s: float) -> bool:
        return self._is_terminal or elapsed_s >= self._next_line_s

    def show_line(self, line: str, elapsed_s: float, *, detail: str) -> None:
        """`detail` fills what room a terminal has left."""
        if self._is_terminal:
            self._write(_ERASE_LINE + f"{line}  {detail}"[: self._columns() - 1])  # a wrapped line cannot be erased
            self._is_line_shown = True
        else:
            self._write(f"{line}\n")
            self._next_line_s = elapsed_s + min(max(_PAUSE_SHARE * elapsed_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)

    def make_room(self) -> None:
        if self._is_line_shown:
            self._write(_ERASE_LINE)
            self._is_line_shown = False

    def say(self, text: str) -> None:
        self.make_room()
        self._write(f"{text}\n")

    def _columns(self) -> int:
        with suppress(OSError):
            return os.get_terminal_size(self._stream.fileno()).columns or 80
        return 80

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal is no reason to stop a build
            self._stream.write(text)
            self._stream.flush()
