"""`sascf verify`."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from sascf.cli.printing import printable
from sascf.concurrency import thread_count
from sascf.dataset.manifest import SETTINGS_FILE
from sascf.dataset.verify import Fault, verify
from sascf.pipeline.config import load_config
from sascf.pipeline.layout import Layout
from sascf.storage.yaml_files import read_yaml


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", type=Path, metavar="DATASET", help="the folder with the card, such as results/dataset"
    )


def run(arguments: argparse.Namespace) -> int:
    verdict = verify(arguments.dataset, thread_count())
    if not verdict.faults:
        print(f"{arguments.dataset} is sound: {verdict.clips:,} clips in {verdict.shards:,} shards.")
        return 0
    for fault in verdict.faults:
        print(printable(fault.problem))
    if curable := [fault for fault in verdict.faults if fault.remake]:
        print("To repair it, run this in the folder where the build was started:")
        print(_repair(arguments.dataset, curable))
    return 1


def _repair(dataset: Path, faults: Sequence[Fault]) -> str:
    """Snakemake knows a file only by the path that the config gives it."""
    options, configured = ["--cores", "all"], dataset
    results = dataset.resolve().parent
    if (settings := results / SETTINGS_FILE).exists():
        options += ["--configfile", str(settings)]
        built_at = Path(load_config(read_yaml(settings)).results)
        if built_at.resolve() != results:  # it was moved, or built from another folder
            options += ["--config", f"results={results}"]
            built_at = results
        configured = Layout(built_at).dataset
    targets = dict.fromkeys(fault.target for fault in faults)
    files = dict.fromkeys(str(configured / fault.remake.relative_to(dataset)) for fault in faults if fault.remake)
    return shlex.join(["sascf", "run", *targets, *options, "--forcerun", *files])
