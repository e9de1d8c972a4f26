"""The best model of each feature set: fitted on `train`, calibrated on `validation`, and scored on `test`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from sascf.detectors.detector import Detector
from sascf.detectors.interface import Scorer
from sascf.evaluation.calibration import Line, calibrate, effective_trials, is_useful
from sascf.evaluation.clips import codecs_of, weights_of
from sascf.evaluation.figures import THRESHOLD
from sascf.evaluation.metrics import equal_weights, has_both_classes
from sascf.features.sets import FEATURE_SETS
from sascf.study.folds import Folding
from sascf.study.sample import Sample
from sascf.study.trials import Trial
from sascf.study.validation import Learner, cross_validate, score_clips, score_parts


@dataclass(frozen=True)
class StudyData:
    """What a study has of one feature set."""

    features: str
    sample: Sample
    folding: Folding
    test_parts: Callable[[], Iterable[Sample]]  # the whole test split, of which the sample may hold only a share

    @property
    def version(self) -> int:
        return FEATURE_SETS[self.features].version if self.features in FEATURE_SETS else 0

    @property
    def trained_codecs(self) -> list[str]:
        return codecs_of(self.sample.clips[self.sample.split("train") & self.sample.seen])

    @cached_property
    def level_free(self) -> Sample:
        """The sample with the columns that a saved detector reads. Nothing is known of someone else's features."""
        if self.features not in FEATURE_SETS:
            return self.sample
        return self.sample.with_columns(FEATURE_SETS[self.features].level_free)


@dataclass(frozen=True)
class Tested:
    """A finalist's detector, and its `score` for every test clip."""

    trial: Trial
    detector: Detector
    clips: pd.DataFrame


def score_finalists(
    data: Sequence[StudyData], trials: Sequence[Trial], neural: Tested | None, *, trained_on: str, for_real_use: bool
) -> list[Tested]:
    """The best in cross-validation comes first. The neural detector arrives trained and scored."""
    tested = [neural] if neural else []
    for own in data:
        trial = min((trial for trial in trials if trial.features == own.features), key=lambda trial: trial.rank)
        detector = _fit_detector(own, trial.learner, trained_on=trained_on, for_real_use=for_real_use)
        tested.append(Tested(trial, detector, score_parts(detector, own.test_parts())))
    return sorted(tested, key=lambda each: each.trial.rank)


def _fit_detector(data: StudyData, learner: Learner, *, trained_on: str, for_real_use: bool) -> Detector:
    sample = data.level_free
    model = learner.fit(sample, sample.split("train"))
    validation = sample.only(sample.split("validation") & sample.seen)
    held = score_clips(validation, model.score).clips
    if not has_both_classes(held["label"]):  # nothing there is a second long
        held = cross_validate(sample, data.folding.folds, learner).clips
    scores, genuine, weights = held["score"].to_numpy(), held["label"].to_numpy(bool), weights_of(held)
    line = calibrate(scores, genuine, weights)
    block_line = _calibrate_blocks(validation, model, effective_trials(weights)) or line
    return Detector(
        model=model,
        classifier=learner.classifier,
        features=data.features,
        feature_version=data.version,
        columns=sample.columns,
        slope=line.slope,
        offset=line.offset,
        block_slope=block_line.slope,
        block_offset=block_line.offset,
        threshold=THRESHOLD,
        useful=is_useful(line, scores, genuine, weights),
        trained_on=trained_on,
        for_real_use=for_real_use,
    )


def _calibrate_blocks(sample: Sample, model: Scorer, clips_per_class: float) -> Line | None:
    """On the blocks that hold speech, if both classes have some."""
    blocks = sample.speech_blocks(sample.seen)
    genuine = sample.labels[blocks]
    if not has_both_classes(genuine):
        return None
    weights = equal_weights(genuine, sample.conditions[blocks])
    return calibrate(model.score(sample.values[blocks]), genuine, weights, trials_per_class=clips_per_class)
