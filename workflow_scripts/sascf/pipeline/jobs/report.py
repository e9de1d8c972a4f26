"""The report, and the one result that needs both tasks."""

from __future__ import annotations

from sascf.pipeline.build import Build
from sascf.pipeline.jobs.study import test_tables
from sascf.report.findings import ReportedTask
from sascf.report.page import write_report
from sascf.report.timings import Timing
from sascf.storage.files import read_json
from sascf.storage.tables import read_csv
from sascf.study.files import BEST_DETECTOR, SUMMARY
from sascf.study.summary import Summary
from sascf.study.transfer import StudiedTask, write_transfer

_TITLES = {"codec": "Codec fakes", "rvc": "Converted voices"}


def page(build: Build) -> None:
    transfer = write_transfer(
        [_studied(build, task) for task in build.studied_tasks],
        build.results / "detectors" / "transfer.csv",
        resamples=build.config.detection.resamples,
        seed=build.config.seed,
    )
    tasks = [
        ReportedTask(task, _TITLES[task], Summary.load(build.detectors(task) / SUMMARY)) for task in build.studied_tasks
    ]
    jobs = [read_json(file) for file in sorted(build.timings.glob("*.json"))]
    timings = [Timing(job["job"], job["seconds"], job["megabytes"]) for job in jobs]
    write_report(build.report, dataset=build.dataset, tasks=tasks, transfer=transfer, timings=timings)


def _studied(build: Build, task: str) -> StudiedTask:
    return StudiedTask(
        name=task,
        detector=build.detectors(task) / BEST_DETECTOR,
        test_tables=test_tables(build, task),
        training_speakers={speaker for _, split, _, speaker, *_ in read_csv(build.plan_of(task)) if split == "train"},
    )
