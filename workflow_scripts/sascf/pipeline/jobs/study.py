"""The classifier study of one task."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from sascf.pipeline.job import Input, Inputs, Output, Outputs, Trace
from sascf.seeding import grouped
from sascf.storage.tables import read_table
from sascf.study.settings import DetectionSettings
from sascf.study.steps import write_conclusion, write_sample, write_trial


def sample(*, features: str, max_blocks: int, seed: int, plan: Input, tables: Inputs, out: Output) -> None:
    folds = {int(clip["id"]): int(clip["fold"]) if clip["fold"] else None for clip in read_table(plan, ("id", "fold"))}
    write_sample(tables, out, features=features, folds=folds, max_blocks=max_blocks, seed=seed)


def trial(*, features: str, model: str, detection: DetectionSettings, seed: int, sample: Input, out: Output) -> None:
    write_trial(sample, out, features=features, model=model, settings=detection, seed=seed)


def detector(
    *,
    task: str,
    detection: DetectionSettings,
    trained_on: str,
    for_real_use: bool,
    seed: int,
    trace: Trace,
    samples: Inputs,
    trials: Inputs,
    test_tables: Inputs,
    out: Outputs,
) -> None:
    summary = write_conclusion(
        out[0].parent,
        samples={trace.inputs[path].recipe.subject["features"]: path for path in samples},
        trials=trials,
        test_tables=by_feature_set(test_tables, trace),
        trained_on=trained_on,
        for_real_use=for_real_use,
        settings=detection,
        seed=seed,
        provenance=trace.provenance,
    )
    print(f"{task}: {summary.headline()}")


def by_feature_set(tables: Iterable[Path], trace: Trace) -> dict[str, list[Path]]:
    return grouped((trace.inputs[path].recipe.settings["features"], path) for path in tables)
