"""A study in the workflow, from files to files: draw a sample, try each model on it, and conclude."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sascf.features.sets import FEATURE_SETS
from sascf.storage.records import Record
from sascf.study.conclusion import Study
from sascf.study.files import STUDY_FILES
from sascf.study.finalists import StudyData, Tested
from sascf.study.folds import training_folds
from sascf.study.holding import Holding
from sascf.study.plan import StudyPlan
from sascf.study.sample import Sample, draw_sample, read_parts
from sascf.study.settings import DetectionSettings
from sascf.study.summary import HoldOutRow, Summary
from sascf.study.trials import Trial, run_trial
from sascf.study.writing import write_study


@dataclass(frozen=True, kw_only=True)
class Entries:
    """What the earlier jobs of a study have left. `samples` and `test_tables` are by feature set."""

    samples: Mapping[str, Path]
    trials: Sequence[Path]
    test_tables: Mapping[str, Sequence[Path]]
    neural: Tested | None = None

    def data(self, settings: DetectionSettings, seed: int, without: Collection[str] = ()) -> list[StudyData]:
        data = []
        for features in settings.feature_sets:
            sample = Sample.load(self.samples[features]).without(without)
            folding = training_folds(sample.clips, settings.folds, seed)
            test_parts = partial(read_parts, self.test_tables[features], sample.columns)
            data.append(StudyData(features, sample, folding, test_parts))
        return data

    def loaded_trials(self) -> list[Trial]:
        return [Trial.load(file) for file in self.trials]


class _Round(Record):
    rows: list[HoldOutRow]


def write_sample(
    tables: Sequence[Path], out: Path, *, features: str, plan: StudyPlan, max_blocks: int, seed: int
) -> None:
    """Draw from a task's tables of one feature set."""
    feature_set = FEATURE_SETS[features]
    sample = draw_sample(tables, feature_set.columns, plan.folds, max_blocks // feature_set.block_cost, seed)
    sample.only(plan.admits(sample.clips)).save(out)


def write_trial(
    sample_file: Path,
    out: Path,
    *,
    features: str,
    model: str,
    settings: DetectionSettings,
    seed: int,
    without: Collection[str] = (),
) -> None:
    """Search and cross-validate one model, without some codecs if this is a round of the study."""
    sample = Sample.load(sample_file).without(without)
    folding = training_folds(sample.clips, settings.folds, seed)
    run_trial(sample, folding, features=features, model=model, settings=settings, seed=seed).save(out)


def write_round(
    entries: Entries, out: Path, *, without: Collection[str], settings: DetectionSettings, seed: int
) -> None:
    """Conclude a round of the study that lacks some codecs, with its rows for those codecs."""
    study = Study(entries.data(settings, seed, without), settings=settings, seed=seed)
    _Round(rows=study.codec_rows(entries.loaded_trials(), entries.neural)).save(out)


def write_conclusion(
    entries: Entries,
    out: Path,
    *,
    plan: StudyPlan,
    holding: Holding,
    rounds: Sequence[Path] = (),
    trained_on: str,
    for_real_use: bool,
    settings: DetectionSettings,
    seed: int,
    provenance: Mapping[str, object] | None = None,
) -> Summary:
    """Write `STUDY_FILES` into the folder `out`.

    `rounds` are from `write_round`. `trained_on` completes "Trained on ...", and `provenance` is stored in the
    detectors.
    """
    study = Study(
        entries.data(settings, seed),
        settings=settings,
        seed=seed,
        trained_on=trained_on,
        for_real_use=for_real_use,
        plan=plan,
        holding=holding,
    )
    round_rows = [row for file in rounds for row in _Round.load(file).rows]
    conclusion = study.conclude(entries.loaded_trials(), entries.neural, round_rows)
    list(write_study(conclusion, out, STUDY_FILES, provenance=provenance))
    return conclusion.summary
