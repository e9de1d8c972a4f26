"""The main process's side: running the fork server for as long as the jobs need it."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sascf.pipeline.forking.client import FOLDER_VARIABLE, SOCKET_NAME

_THREAD_VARIABLES = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")  # those that Snakemake sets for a job


@contextmanager
def fork_server() -> Iterator[None]:
    """Jobs that start inside this block are forked, if the system allows. Otherwise they start as usual."""
    with tempfile.TemporaryDirectory(prefix="sascf-", ignore_cleanup_errors=True) as folder:  # only ours to enter
        server = _start(folder) if sys.platform == "linux" else None  # macOS's libraries do not survive a fork
        if server is None:
            yield
            return
        os.environ[FOLDER_VARIABLE] = folder
        try:
            with server:
                yield
        finally:
            os.environ.pop(FOLDER_VARIABLE, None)


def _start(folder: str) -> subprocess.Popen[bytes] | None:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(f"{folder}/{SOCKET_NAME}")
        except OSError:  # a path too long for a socket, or a file system without sockets
            return None
        listener.listen(socket.SOMAXCONN)
        own_package = str(Path(__file__).parents[3])
        environment = os.environ | {f"{library}_NUM_THREADS": "1" for library in _THREAD_VARIABLES}
        environment["JE_ARROW_MALLOC_CONF"] = "background_thread:false"  # or importing pyarrow starts a thread
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [own_package, os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", "sascf.pipeline.forking.server", str(listener.fileno())]
        return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])


def forks_of(commands: list[psutil.Process]) -> list[psutil.Process]:
    """The processes that work for these commands without being their children."""
    if not (folder := os.environ.get(FOLDER_VARIABLE)):
        return []
    found = []
    for command in commands:
        with suppress(OSError, ValueError, psutil.Error):  # it has not been forked yet, or has just ended
            fork = psutil.Process(int(Path(folder, str(command.pid)).read_text()))
            found += [fork, *fork.children(recursive=True)]
    return found
