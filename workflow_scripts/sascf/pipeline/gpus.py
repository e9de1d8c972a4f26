"""Finding GPUs and sharing them out between jobs, without importing torch."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from sascf.storage.locks import Busy, locked

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    if _VISIBLE in os.environ:
        return [card for card in os.environ[_VISIBLE].split(",") if card.strip() not in ("", "-1", "NoDevFiles")]
    if "SLURM_JOB_ID" in os.environ or not shutil.which("nvidia-smi"):  # Slurm names the cards that it grants
        return []
    query = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if query.returncode else query.stdout.split()


def gpu_count(device: str, *, ask_torch: bool) -> int:
    """How many jobs may run at once on this host's GPUs. It is 0 for a CPU build.

    With `ask_torch`, `auto` counts no card that this environment's PyTorch would not use.
    """
    if device == "auto" and ask_torch and visible_gpus() and not _torch_sees_a_gpu():
        print(
            "This host has a GPU, but PyTorch cannot use it, so the CPU will work. `sascf check-gpu` says why.",
            file=sys.stderr,
        )
        return 0
    if device in ("auto", "cuda"):
        return max(len(visible_gpus()), int(device == "cuda"))
    return int(device != "cpu")


def _torch_sees_a_gpu() -> bool:
    """Asked in another process, since this one must not hold a card while it waits for its jobs."""
    question = "import torch; raise SystemExit(not torch.cuda.is_available())"
    return subprocess.run([sys.executable, "-c", question], capture_output=True).returncode == 0


def device_for_jobs(device: str, gpus: int) -> str:
    """`auto` is settled here, so that a job which was granted a card never falls back on the CPU."""
    if device == "auto":
        return "cuda" if gpus else "cpu"
    return device


@dataclass(frozen=True)
class Machine:
    """The jobs' device, and the folder of locks through which jobs share out a host's cards."""

    device: str
    locks: Path

    def claimed_device(self, wants_gpu: bool) -> AbstractContextManager[str]:
        return claimed_device(self.device if wants_gpu else "cpu", self.locks)


@contextmanager
def claimed_device(device: str, locks: Path) -> Iterator[str]:
    """The device for one job. Of several cards it sees one that no other job has. Enter this before using torch."""
    cards = visible_gpus() if device == "cuda" else []
    if len(cards) < 2:
        yield device
        return
    for card in cycle(cards):
        with ExitStack() as claim:
            try:
                claim.enter_context(
                    locked(locks / f"{socket.gethostname()}-{card.replace('/', '_')}.lock", if_busy=card)
                )
            except Busy:
                continue
            os.environ[_VISIBLE] = card
            yield device
            return
