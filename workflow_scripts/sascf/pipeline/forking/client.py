"""A job's command, as it hands its work to the fork server. It imports little, since every job waits for that."""

import marshal
import os
import socket
import sys

FOLDER_VARIABLE = "SASCF_FORK_SERVER"
SOCKET_NAME = "socket"
_KILLED = 137  # what a shell reports for a process that was killed


def run_in_fork(words: list[str]) -> int | None:
    """The job's exit status, or None if it must run in this process.

    Libraries fix their number of threads as they load, so the server takes only jobs of one thread.
    """
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder or os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(f"{folder}/{SOCKET_NAME}")
            socket.send_fds(server, [b"!"], [sys.stdout.fileno(), sys.stderr.fileno()])
            server.sendall(marshal.dumps((words, dict(os.environ), os.getcwd(), os.getpid())))  # noqa: PTH109
            has_started = server.recv(1)
        except OSError:
            return None
        if not has_started:
            return None
        status = server.recv(1)
    return status[0] if status else _KILLED
