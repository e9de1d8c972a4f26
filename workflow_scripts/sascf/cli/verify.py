"""`sascf verify`."""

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

_RUNS_CODE = f"A repair runs the custom_codecs of {SETTINGS_FILE}. If the build is not yours, read them first.\n"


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
        print(_repair(arguments.dataset, curable))
    return 1


def _repair(dataset: Path, faults: Sequence[Fault]) -> str:
    """Snakemake knows a file only by the path that the config gives it."""
    results = _results_holding(dataset)
    if results is None:  # a command without the build's settings would replace it with the default build
        return (
            f"No {SETTINGS_FILE} lies beside this folder to say how it was built. Copy or download the files again, "
            "or verify the dataset in the results folder that it came from."
        )
    options = ["--cores", "all", "--configfile", str(results / SETTINGS_FILE)]
    settings = read_yaml(results / SETTINGS_FILE)
    built_at = load_config({"results": settings.get("results", results)}).results
    if built_at.resolve() != results.resolve():  # it was moved, or built from another folder
        options += ["--config", f"results={results}"]
        built_at = results
    configured = Layout(built_at).dataset
    targets = dict.fromkeys(fault.target for fault in faults)
    files = dict.fromkeys(str(configured / fault.remake.relative_to(dataset)) for fault in faults if fault.remake)
    command = shlex.join(["sascf", "run", *targets, *options, "--forcerun", *files])
    warning = _RUNS_CODE if settings.get("custom_codecs") else ""
    return f"{warning}To repair it, run this in the folder where the build was started:\n{command}"


def _results_holding(dataset: Path) -> Path | None:
    """`dataset` may be a link from the results to another disk, or a link into the results. A copy has none."""
    for results in (dataset.absolute().parent, dataset.resolve().parent):
        if (results / SETTINGS_FILE).exists() and Layout(results).dataset.resolve() == dataset.resolve():
            return results
    return None
