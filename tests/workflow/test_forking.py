"""Jobs that are forked from the server behave like jobs that start on their own."""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from sascf.pipeline import jobs
from sascf.pipeline.forking.client import FOLDER_VARIABLE
from sascf.pipeline.forking.starting import fork_server, forks_of
from sascf.pipeline.job import RESULTS_VARIABLE

JOBS = """
import os, sys, time
from sascf.errors import SascfError

def tell():
    print(os.getppid(), os.getcwd(), os.environ["OWN"], end="")
    print("!", file=sys.stderr)

def refuse():
    raise SascfError("Bad input.")

def crash():
    1 / 0

def wait():
    print("waiting", flush=True)
    time.sleep(60)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """`start(name)` begins the command of a job that calls that function of `JOBS`."""
    (tmp_path / "trial.py").write_text(JOBS)
    (tmp_path / "sitecustomize.py").write_text(
        f"import sascf.pipeline.jobs as jobs; jobs.__path__.append({str(tmp_path)!r})"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv(RESULTS_VARIABLE, str(tmp_path))

    def begin(name, threads=1, module="trial"):
        environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OWN": name}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen([sys.executable, "-m", "sascf.pipeline"], env=environment, cwd=tmp_path, **pipes)
        recipe = json.dumps({"stage": "mix", "version": 1, "subject": {}, "settings": {}})
        with job.stdin:
            job.stdin.write(f"{module}.{name}\0{recipe}\0".encode())
        return job

    return begin


def outcome(job):
    with job:
        return job.stdout.read().decode(), job.stderr.read().decode(), job.wait()


def was_forked(job):
    printed, _, status = outcome(job)
    assert status == 0
    return int(printed.split()[0]) != os.getpid()


def test_a_fork_has_its_commands_folder_environment_streams_and_status(start, tmp_path):
    with fork_server():
        printed, warned, status = outcome(start("tell"))
        assert (printed.split()[1:], warned, status) == ([str(tmp_path), "tell"], "!\n", 0)
        assert outcome(start("refuse")) == ("", "Error: Bad input.\n", 1)
        _, traceback, status = outcome(start("crash"))
        assert "ZeroDivisionError" in traceback and status == 1
        assert was_forked(start("tell")) and not was_forked(start("tell", threads=2))
        folder = Path(os.environ[FOLDER_VARIABLE])
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()


@pytest.mark.parametrize("victim", ["command", "fork"])
def test_killing_either_ends_both(start, victim):
    with fork_server(), start("wait") as job:
        assert job.stdout.readline() == b"waiting\n"
        (fork,) = forks_of([psutil.Process(job.pid)])
        (job if victim == "command" else fork).kill()
        assert job.wait(10) == (-9 if victim == "command" else 137)
        deadline = time.monotonic() + 10
        while fork.is_running() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not fork.is_running()


def test_without_a_server_a_job_runs_by_itself(start, tmp_path, monkeypatch):
    deep = tmp_path / ("too long for a socket" * 6)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    with fork_server():
        assert not was_forked(start("tell"))
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "gone"))
    assert not was_forked(start("tell"))


def test_the_libraries_of_all_jobs_leave_the_server_able_to_fork(start):
    with fork_server():
        for module in pkgutil.iter_modules(jobs.__path__):
            assert "AttributeError" in outcome(start("nothing", module=module.name))[1]
            assert was_forked(start("tell")), module.name


def test_a_server_with_threads_does_not_fork(start, tmp_path):
    with (tmp_path / "trial.py").open("a") as file:
        file.write("import threading; threading.Thread(target=time.sleep, args=[60], daemon=True).start()")
    with fork_server():
        assert not was_forked(start("tell"))
