import errno
import fcntl
import subprocess
import sys

import pytest

from sascf.storage.locks import Busy, locked

HOLDER = """
import fcntl, sys
from pathlib import Path
from sascf.storage.locks import locked

def refuse(*_):
    raise OSError(int(sys.argv[2]), "no locks")

if int(sys.argv[2]):
    fcntl.flock = refuse
with locked(Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()"""


@pytest.mark.parametrize("refusal", [0, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_lock_excludes_others_and_ends_with_its_process(tmp_path, monkeypatch, refusal):
    def refuse(*_):
        raise OSError(refusal, "no locks")

    if refusal:
        monkeypatch.setattr(fcntl, "flock", refuse)
    path = tmp_path / "work/run.lock"
    words = [sys.executable, "-c", HOLDER, path, str(refusal)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(Busy, match=r"Busy\.") as raised, locked(path, if_busy="Busy."):
            pass
        assert (f"delete {path}.held" in str(raised.value)) == bool(refusal)
        holder.kill()
    for _ in range(2):
        with locked(path, if_busy="Busy."):
            assert path.with_suffix(".lock.held").exists() == bool(refusal)
