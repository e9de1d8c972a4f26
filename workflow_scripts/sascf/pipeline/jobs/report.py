"""The report, and the one result that needs both tasks."""

from __future__ import annotations

from itertools import permutations

from sascf.detectors.detector import load_detector
from sascf.evaluation.breakdown import Breakdown, Row, is_pooled
from sascf.pipeline.build import Build
from sascf.pipeline.jobs.study import test_parts
from sascf.report.page import page as render
from sascf.storage.files import read_csv, read_json, write_text
from sascf.study.conclusion import score_parts, write_rows


def page(build: Build) -> None:
    summaries = {task: read_json(build.detectors(task) / "summary.json") for task in build.studied_tasks}
    transfer = [_transfer(build, *tasks) for tasks in permutations(build.studied_tasks, 2)]
    write_rows(build.results / "detectors" / "transfer.csv", transfer)
    timings = [read_json(file) for file in sorted(build.timings.glob("*.json"))]
    write_text(build.report, render(build.dataset, summaries, transfer, timings))


def _transfer(build: Build, trained: str, tested: str) -> Row:
    detector = load_detector(build.detectors(trained) / "best.detector")
    clips = score_parts(detector, test_parts(build, tested, detector.features))
    heard = {speaker for _, split, _, speaker, *_ in read_csv(build.plan_of(trained)) if split == "train"}
    breakdown = Breakdown(clips[is_pooled(clips)], build.config.detection.resamples, build.config.seed)
    speakers = f"{len(heard & set(clips['speaker']))} of {breakdown.speakers}"
    return {
        "trained_on": trained,
        "tested_on": tested,
        **breakdown.figures(breakdown.clips),
        "speakers_heard": speakers,
    }
