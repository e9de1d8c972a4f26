"""A study in the workflow, from files to files: draw a sample, try each model on it, and conclude."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from sascf.features.sets import FEATURE_SETS
from sascf.study.conclusion import Study, StudyData
from sascf.study.files import STUDY_FILES
from sascf.study.folds import training_folds
from sascf.study.sample import Sample, draw_sample, read_parts
from sascf.study.settings import DetectionSettings
from sascf.study.summary import Summary
from sascf.study.trials import Trial, run_trial
from sascf.study.writing import write_study


def write_sample(
    tables: Sequence[Path], out: Path, *, features: str, folds: Mapping[int, int | None], max_blocks: int, seed: int
) -> None:
    """Draw from a task's tables of one feature set. `folds` maps the plan's ids to their folds."""
    feature_set = FEATURE_SETS[features]
    draw_sample(tables, feature_set.columns, folds, max_blocks // feature_set.block_cost, seed).save(out)


def write_trial(
    sample_file: Path, out: Path, *, features: str, model: str, settings: DetectionSettings, seed: int
) -> None:
    """Search and cross-validate one model."""
    sample = Sample.load(sample_file)
    folding = training_folds(sample.clips, settings.folds, seed)
    run_trial(sample, folding, features=features, model=model, settings=settings, seed=seed).save(out)


def write_conclusion(
    out: Path,
    *,
    samples: Mapping[str, Path],
    trials: Sequence[Path],
    test_tables: Mapping[str, Sequence[Path]],
    trained_on: str,
    for_real_use: bool,
    settings: DetectionSettings,
    seed: int,
    provenance: Mapping[str, object] | None = None,
) -> Summary:
    """Write `STUDY_FILES` into the folder `out`.

    `samples` and `test_tables` are by feature set. `trained_on` completes "Trained on ...", and `provenance` is
    stored in the detectors.
    """
    data = []
    for features in settings.feature_sets:
        sample = Sample.load(samples[features])
        folding = training_folds(sample.clips, settings.folds, seed)
        test_parts = partial(read_parts, test_tables[features], sample.columns)
        data.append(StudyData(features, sample, folding, test_parts))
    study = Study(data, trained_on=trained_on, for_real_use=for_real_use, settings=settings, seed=seed)
    conclusion = study.conclude([Trial.load(file) for file in trials])
    list(write_study(conclusion, out, STUDY_FILES, provenance=provenance))
    return conclusion.summary
