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
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from sascf.pipeline.forking.client import FOLDER_VARIABLE
from sascf.pipeline.job import run_command

# What the jobs of these modules import only as they work. None may start a thread that a fork would need.
_LATE_IMPORTS = {
    "codecs": ("sascf.audio.decoding",),
    "mixing": ("sascf.audio.decoding", "pyarrow.parquet", "pandas"),
    "features": ("sascf.features.spectrogram_sums", "pandas"),
    "study": ("sklearn.linear_model", "sklearn.ensemble"),
}


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that finished jobs leave no zombies
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # and Ctrl-C no traceback
    gc.disable()
    listener = socket.socket(fileno=int(sys.argv[1]))
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        with client, suppress(OSError, EOFError):  # a client that was killed
            _serve(client, listener)


def _serve(client: socket.socket, listener: socket.socket) -> None:
    _, streams, _, _ = socket.recv_fds(client, 1, 2)
    try:
        with client.makefile("rb") as request:
            words, environment, folder, client_id = marshal.load(request)
        _import_for(words[0])
        if os.fork() == 0:
            listener.close()
            _become_job(client, streams, words, environment, folder, client_id)
    finally:
        for stream in streams:
            os.close(stream)


def _import_for(function_name: str) -> None:
    jobs, _, _ = function_name.partition(".")
    with suppress(Exception):  # the job will meet the same fault, and report it in its own log
        for module in (f"sascf.pipeline.jobs.{jobs}", *_LATE_IMPORTS.get(jobs, ())):
            import_module(module)


def _become_job(
    client: socket.socket,
    streams: list[int],
    words: list[str],
    environment: dict[str, str],
    folder: str,
    client_id: int,
) -> NoReturn:
    status = 1
    note = Path(environment[FOLDER_VARIABLE], str(client_id))  # for `forks_of`
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for own, given in enumerate((os.open(os.devnull, os.O_RDONLY), *streams)):
            os.dup2(given, own)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        note.write_text(str(os.getpid()))
        _end_with(client)
        client.sendall(b"!")
        atexit._clear()  # the server's own
        gc.freeze()
        gc.enable()
        status = run_command(words)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        with suppress(BaseException):
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
            note.unlink(missing_ok=True)
            client.sendall(bytes([status]))
        os._exit(status)


def _end_with(client: socket.socket) -> None:
    """Whoever stops the job's command stops the job: when its socket closes, the kernel sends a fatal SIGIO."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(client, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(client, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    main()
