"""The report, and the one result that needs both tasks."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sascf.dataset.manifest import read_manifest
from sascf.pipeline.job import Inputs, Output, Supports, Trace
from sascf.pipeline.jobs.study import by_feature_set
from sascf.pipeline.stages import STAGES
from sascf.report.findings import ReportedTask
from sascf.report.page import write_report
from sascf.report.timings import Timing
from sascf.storage.tables import read_table
from sascf.study.summary import Summary
from sascf.study.transfer import StudiedTask, write_transfer

_LEAST_SAMPLED_S = 1  # Snakemake looks at a job's memory only twice a second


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
        timings=list(_timings(timings)),
    )


def _timings(folder: Path) -> Iterator[Timing]:
    """From Snakemake's benchmark files. They are no inputs, since a missing one is no reason to repeat a job."""
    for stage in STAGES:
        for file in sorted((folder / stage).glob("*.tsv")):
            with suppress(KeyError, ValueError, StopIteration), file.open(encoding="utf-8") as lines:
                row = next(csv.DictReader(lines, delimiter="\t"))
                seconds = float(row["s"])
                is_sampled = seconds >= _LEAST_SAMPLED_S and row["max_rss"] not in ("NA", "-")
                yield Timing(stage, seconds, megabytes=round(float(row["max_rss"])) if is_sampled else 0)
