"""Whole runs of the workflow beside the same runs of another checkout, taking turns.

python -m benchmarks.workflow OTHER_CHECKOUT -- --cores 2 --configfile /full/path/to/mine.yaml
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import header, row, seconds


def run_seconds(checkout: Path, words: list[str]) -> float:
    """Each run starts in an empty folder."""
    command = [sys.executable, "-m", "sascf", "run", *words]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "workflow_scripts")}
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("other", type=Path)
    parser.add_argument("words", nargs="+", help="Snakemake's arguments")
    options = parser.parse_args()
    checkouts = (options.other, Path(__file__).parent.parent)
    rounds = [[run_seconds(checkout, options.words) for checkout in checkouts] for _ in range(options.repeats)]
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    header("The other checkout, s", "This one, s", "Speed-up")
    row(round(theirs, 1), round(ours, 1), f"{theirs / ours:.2f}×")


if __name__ == "__main__":
    main()
