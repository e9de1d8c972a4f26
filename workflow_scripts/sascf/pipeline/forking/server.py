"""The fork server. Its argument is a listening socket, and it ends when its standard input closes."""

import atexit
import fcntl
import gc
import marshal
import os
import select
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from sascf.pipeline.forking.client import FOLDER_VARIABLE
from sascf.pipeline.job import run_command

# What the jobs of these modules import only as they work.
_LATE_IMPORTS = {
    "codecs": ("sascf.audio.decoding",),
    "mixing": ("sascf.audio.decoding", "pyarrow.parquet", "pandas"),
    "features": ("sascf.features.spectrogram_sums", "pandas"),
    "study": ("sklearn.linear_model", "sklearn.ensemble"),
}
_IMPORTING_TORCH = ("neural",)


@dataclass
class _Request:
    """A job, and all that it would have inherited from its command."""

    client: socket.socket
    streams: list[int]  # standard output and error
    words: list[str]
    environment: dict[str, str]
    folder: str
    client_id: int
    status: int = 1

    @property
    def note(self) -> Path:
        """Holds the fork's process id, for `forks_of`."""
        return Path(self.environment[FOLDER_VARIABLE], str(self.client_id))


def main() -> None:
    last_steps = ExitStack()
    atexit.register(last_steps.close)  # before any library can register, so that it runs after theirs
    if request := _serve(socket.socket(fileno=int(sys.argv[1]))):
        last_steps.callback(_answer, request)
        _take_over(request)
        request.status = run_command(request.words)


def _serve(listener: socket.socket) -> _Request | None:
    """Returns in every fork, with its request. In the server it returns None, once the run is over."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that finished jobs leave no zombies
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # and Ctrl-C no traceback
    gc.disable()
    with listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            client, _ = listener.accept()
            streams: list[int] = []
            with suppress(OSError, EOFError), client.makefile("rb") as message:  # the client may have been killed
                _, streams, _, _ = socket.recv_fds(client, 1, 2)
                request = _Request(client, streams, *marshal.load(message))
                _import_for(request.words[0])
                if _is_safe_to_fork() and os.fork() == 0:
                    return request
            client.close()
            for stream in streams:
                os.close(stream)
    return None


def _import_for(function_name: str) -> None:
    jobs, _, _ = function_name.partition(".")
    if jobs in _IMPORTING_TORCH:
        return
    with suppress(Exception):  # the job will meet the same fault, and report it in its own log
        for module in (f"sascf.pipeline.jobs.{jobs}", *_LATE_IMPORTS.get(jobs, ())):
            import_module(module)


def _is_safe_to_fork() -> bool:
    """A fork inherits neither threads nor a GPU that PyTorch has opened. Unanswered, a client runs its job itself."""
    return len(list(Path("/proc/self/task").iterdir())) == 1 and "torch" not in sys.modules


def _take_over(request: _Request) -> None:
    """Make this fork what the job's own process would have been."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for own, given in enumerate((os.open(os.devnull, os.O_RDONLY), *request.streams)):
        os.dup2(given, own)
    os.chdir(request.folder)
    os.environ.clear()
    os.environ.update(request.environment)
    request.note.write_text(str(os.getpid()))
    # Whoever stops the command stops the job: when its socket closes, the kernel sends a fatal SIGIO.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(request.client, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(request.client, fcntl.F_SETFL, os.O_ASYNC)
    request.client.sendall(b"!")
    gc.freeze()
    gc.enable()


def _answer(request: _Request) -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        request.note.unlink(missing_ok=True)
        request.client.sendall(bytes([request.status]))
    os._exit(request.status)


if __name__ == "__main__":
    main()
