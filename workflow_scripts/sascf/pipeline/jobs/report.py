"""The report."""

from __future__ import annotations

from pathlib import Path

from sascf.dataset.manifest import read_manifest
from sascf.pipeline.job import Input, Inputs, Output, Supports
from sascf.report.findings import ReportedTask
from sascf.report.page import write_report
from sascf.report.timings import Timing, read_timing
from sascf.study.summary import Summary
from sascf.study.transfer import read_transfer


def page(
    *,
    built: dict[str, str],
    titles: dict[str, str],
    timings: Path,
    manifests: Inputs,
    examples: Supports,
    summaries: Inputs,
    transfer: Input,
    report: Output,
) -> None:
    """`built` names the tasks of `manifests`, and `titles` those of `summaries`."""
    described = {task: read_manifest(path, task) for task, path in zip(built, manifests, strict=True)}
    write_report(
        report,
        dataset=manifests[0].parent,
        manifests=list(described.values()),
        tasks=[ReportedTask(*task, Summary.load(path)) for task, path in zip(titles.items(), summaries, strict=True)],
        transfer=read_transfer(transfer),
        timings=_timings(timings),
    )


def _timings(folder: Path) -> list[Timing]:
    """The benchmark files are no inputs, since a missing one is no reason to repeat a job."""
    timings = (read_timing(file.relative_to(folder).parts[0], file) for file in sorted(folder.glob("*/**/*.tsv")))
    return [timing for timing in timings if timing]
