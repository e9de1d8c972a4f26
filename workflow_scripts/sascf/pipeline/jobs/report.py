"""The report, and the one result that needs both tasks."""

from __future__ import annotations

from pathlib import Path

from sascf.dataset.manifest import read_manifest
from sascf.pipeline.job import Inputs, Output, Supports, Trace
from sascf.pipeline.jobs.study import by_feature_set
from sascf.report.findings import ReportedTask
from sascf.report.page import write_report
from sascf.report.timings import Timing, read_timing
from sascf.storage.tables import read_table
from sascf.study.summary import Summary
from sascf.study.transfer import StudiedTask, write_transfer


def page(
    *,
    built: dict[str, str],
    titles: dict[str, str],
    seed: int,
    resamples: int,
    timings: Path,
    trace: Trace,
    manifests: Inputs,
    examples: Supports,
    plans: Inputs,
    summaries: Inputs,
    detectors: Inputs,
    test_tables: Inputs,
    report: Output,
    transfer: Output,
) -> None:
    """`built` names the tasks of `manifests`, and `titles` the studied ones, to which the other inputs belong."""
    described = {task: read_manifest(path, task) for task, path in zip(built, manifests, strict=True)}
    studied = []
    for task, plan, detector in zip(titles, plans, detectors, strict=True):
        conditions = {shard.condition for shard in described[task].shards.values()}
        tables = [path for path in test_tables if trace.inputs[path].recipe.subject["condition"] in conditions]
        speakers = {clip["speaker"] for clip in read_table(plan, ("split", "speaker")) if clip["split"] == "train"}
        own = StudiedTask(
            name=task, detector=detector, test_tables=by_feature_set(tables, trace), training_speakers=speakers
        )
        studied.append(own)
    write_report(
        report,
        dataset=manifests[0].parent,
        manifests=list(described.values()),
        tasks=[ReportedTask(*task, Summary.load(path)) for task, path in zip(titles.items(), summaries, strict=True)],
        transfer=write_transfer(studied, transfer, resamples=resamples, seed=seed),
        timings=_timings(timings),
    )


def _timings(folder: Path) -> list[Timing]:
    """The benchmark files are no inputs, since a missing one is no reason to repeat a job."""
    timings = (read_timing(file.relative_to(folder).parts[0], file) for file in sorted(folder.glob("*/**/*.tsv")))
    return [timing for timing in timings if timing]
