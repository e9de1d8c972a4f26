"""Each codec beside its peers, on stand-in weights, which cost exactly what the published ones do.

Every contender is a process of its own. It is warmed up on other clips than the timed ones, and then they take turns.

    stock   a clip at a time on PyTorch's operators: `encodec` for E, `DacModel` for B, and otherwise our own network
    onnx    the encoder and decoder of that network in ONNX Runtime, and no quantiser
    PATH    another checkout of sascf
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common import ensure_standins, header, row
from sascf.codecs.registry import CODECS

ROOT = Path(__file__).parent.parent
WORKLOADS = ("clips", "speech", "single")  # 10 s each; 2 to 6 s each; and those again, in a call each
FULL_BUILD_HOURS = 100  # of audio through each codec
DEAR_CODECS = "BCD"  # get less audio. They have no LSTM, so a batch gains them nothing


class Contender:
    def __init__(self, kind: str, codec: str, options: argparse.Namespace, stack: ExitStack) -> None:
        checkout, runner = (ROOT, kind) if kind in ("stock", "onnx") else (Path(kind), "sascf")
        settings = {"PYTHONPATH": str(checkout.resolve() / "workflow_scripts"), "OMP_NUM_THREADS": str(options.threads)}
        words = [ROOT / "benchmarks/contender.py", runner, codec, options.weights, options.device]
        self._process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", *words],
                env=os.environ | settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )

    def cost(self, lengths_s: list[float], *, singly: bool = False) -> float:
        """Seconds per second of audio."""
        print(json.dumps([lengths_s, singly]), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline()) / sum(lengths_s)


def clip_lengths(workload: str, wanted_s: float, random: np.random.Generator) -> list[float]:
    lengths = random.uniform(*((10, 10) if workload == "clips" else (2, 6)), 10_000)
    return lengths[: np.searchsorted(lengths.cumsum(), wanted_s) + 1].tolist()


def race(codec: str, options: argparse.Namespace) -> dict[str, list[float]]:
    """For each workload, the median cost of ours and then of each peer."""
    random = np.random.default_rng(1)
    share = 8 if codec[0] in DEAR_CODECS and options.device == "cpu" else 1
    medians = {}
    with ExitStack() as stack:
        contenders = [Contender(kind, codec, options, stack) for kind in (str(ROOT), *options.peers)]
        for contender in contenders:
            contender.cost([1.3, 0.7])
        for workload in options.workloads:
            singly = workload == "single"
            rounds = []
            for _ in range(options.repeats):
                lengths_s = clip_lengths(workload, options.seconds / (8 if singly else share), random)
                rounds.append([contender.cost(lengths_s, singly=singly) for contender in contenders])
            medians[workload] = [statistics.median(costs) for costs in zip(*rounds, strict=True)]
    return medians


def cells(costs: np.ndarray) -> list[object]:
    """From `[workload, contender]`: our cost on the first workload, and each peer's over ours on each."""
    gains = costs[:, 1:] / costs[:, :1]
    return [float(costs[0, 0]), *(f"{gain:.2f}×" for gain in gains.T.ravel())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("codecs", nargs="*", default=[name for name, spec in CODECS.items() if spec.uses_engine])
    parser.add_argument("--peers", nargs="+", default=["stock"])
    parser.add_argument("--workloads", nargs="+", default=WORKLOADS, choices=WORKLOADS)
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=60, help="of audio in one timed run of a cheap codec")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ensure_standins(options.weights, options.codecs)

    gains = [f"Over {Path(peer).name}, {workload}" for peer in options.peers for workload in options.workloads]
    header("Codec", f"Ours on {options.workloads[0]}, s per s", *gains)
    costs = []
    for codec in options.codecs:
        costs.append(np.array(list(race(codec, options).values())))
        row(codec, *cells(costs[-1]))
    total = np.sum(costs, axis=0)
    row("Sum", *cells(total))
    row("Median", "", *cells(np.median([each / each[:, :1] for each in costs], axis=0))[1:])
    print(f"A full build through these codecs takes {total[0, 0] * options.threads * FULL_BUILD_HOURS:.0f} core-hours.")


if __name__ == "__main__":
    main()
