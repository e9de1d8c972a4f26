"""`sascf verify`."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

import yaml

from sascf.concurrency import thread_count
from sascf.dataset.manifest import SETTINGS_FILE
from sascf.dataset.verify import Fault, verify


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
        print(fault.problem if fault.file.endswith(".json") else f"{fault.file}: {fault.problem}")
    print("To repair it, run this in the folder where the build was started:")
    print(_repair(arguments.dataset, verdict.faults))
    return 1


def _repair(dataset: Path, faults: Sequence[Fault]) -> str:
    """Snakemake knows a file only by the path that the config gives it."""
    files = list(dict.fromkeys(fault.file for fault in faults))
    targets = dict.fromkeys("rvc" if file.startswith(("rvc/", "manifest-rvc")) else "dataset" for file in files)
    options = ["--cores", "all"]
    if (settings := dataset.resolve().parent / SETTINGS_FILE).exists():
        dataset = Path(yaml.safe_load(settings.read_bytes())["results"]) / "dataset"
        options += ["--configfile", str(settings)]
    return shlex.join(["sascf", "run", *targets, *options, "--forcerun", *(str(dataset / file) for file in files)])
