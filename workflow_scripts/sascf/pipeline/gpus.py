"""Finding GPUs and sharing them out between jobs, without importing torch."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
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


def gpu_count(device: str) -> int:
    """How many jobs may run at once on this host's GPUs. It is 0 for a CPU build."""
    if device in ("auto", "cuda"):
        return max(len(visible_gpus()), int(device == "cuda"))
    return int(device != "cpu")


@dataclass(frozen=True)
class Machine:
    """The config's `device`, and the folder of locks through which jobs share out a host's cards."""

    device: str
    locks: Path

    def claimed_device(self, wants_gpu: bool) -> AbstractContextManager[str]:
        return claimed_device(self.device if wants_gpu else "cpu", self.locks)


@contextmanager
def claimed_device(device: str, locks: Path) -> Iterator[str]:
    """The device for one job. Of several cards it sees one that no other job has. Enter this before using torch."""
    cards = visible_gpus() if device in ("auto", "cuda") else []
    if len(cards) < 2:
        yield "cpu" if device == "auto" and not cards else device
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
