"""Fitting a classifier on part of a sample, and measuring it on another part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.detectors.classical.registry import CLASSIFIERS
from sascf.detectors.detector import Detector
from sascf.detectors.interface import Examples, Parameters, Scorer
from sascf.errors import SascfError
from sascf.evaluation.clips import curve_of
from sascf.evaluation.metrics import (
    BLOCK_METRICS,
    BlockMetrics,
    ErrorCurve,
    Flags,
    Floats,
    Indices,
    equal_weights,
    has_both_classes,
)
from sascf.features.pooling import pool
from sascf.study.folds import Fold
from sascf.study.sample import Sample


@dataclass(frozen=True)
class Learner:
    """A classifier with its parameters chosen."""

    classifier: str
    parameters: Parameters
    max_rows: int
    seed: int

    def fit(self, sample: Sample, clips: Flags) -> Scorer:
        blocks = self.training_blocks(sample, clips)
        examples = Examples(sample.values[blocks], sample.labels[blocks])
        return CLASSIFIERS[self.classifier].train(examples, self.parameters, self.seed)

    def training_blocks(self, sample: Sample, clips: Flags) -> Indices:
        """These clips' speech, undersampled to equal classes, and as far as it goes to equal conditions."""
        blocks = sample.speech_blocks(clips)
        genuine = sample.labels[blocks]
        if not has_both_classes(genuine):
            raise SascfError(
                "The training clips lack genuine or fake speech of a second or more. Add longer recordings."
            )
        per_class = min(np.count_nonzero(genuine), np.count_nonzero(~genuine), self.max_rows // 2)
        order = _weighted_shuffle(equal_weights(genuine, sample.conditions[blocks]), self.seed)
        first_genuine = order[genuine[order]][:per_class]
        first_fake = order[~genuine[order]][:per_class]
        return np.sort(blocks[np.concatenate([first_genuine, first_fake])])


def _weighted_shuffle(weights: Floats, seed: int) -> Indices:
    """The order of drawing without replacement, in proportion to the weights (Efraimidis and Spirakis's method)."""
    waiting_times = np.random.default_rng(seed).exponential(size=len(weights)) / weights
    return np.argsort(waiting_times)


class Scored(NamedTuple):
    block_metrics: BlockMetrics | None  # None without speech of both classes
    clips: pd.DataFrame  # with a `score`; silent clips are left out


def score_clips(sample: Sample, score_rows: Callable[[Floats], Floats]) -> Scored:
    scores = score_rows(sample.values)
    speech = sample.speech_blocks(sample.clean)
    genuine = sample.labels[speech]
    metrics = None
    if has_both_classes(genuine):
        weights = equal_weights(genuine, sample.conditions[speech])
        metrics = ErrorCurve(scores[speech], genuine, weights).block_metrics()
    clips = sample.clips.assign(score=pool(scores, sample.weights, sample.clip_of, len(sample.clips)))
    return Scored(metrics, clips.dropna(subset="score"))


def score_parts(detector: Detector, parts: Iterable[Sample]) -> pd.DataFrame:
    """Every clip of the parts, `with_scores` from the detector."""
    tables = []
    for part in parts:
        block_scores = detector.score_rows_in_clips(part.with_columns(detector.columns).values)
        scores = pool(block_scores, part.weights, part.clip_of, len(part.clips))
        tables.append(with_scores(part.clips, scores))
    return pd.concat(tables, ignore_index=True)


def with_scores(clips: pd.DataFrame, scores: Floats) -> pd.DataFrame:
    """A clip that is silent or has no block has NaN. It is not `scored`, and its `score` is that of no evidence, 0."""
    return clips.assign(score=np.where(np.isnan(scores), 0, scores), scored=~np.isnan(scores))


class CrossValidated(BlockMetrics):
    """The block metrics' means and standard deviations over the folds, and the EER of all their clips together."""

    clip_eer: float
    accuracy_std: float
    precision_std: float
    recall_std: float
    f1_std: float
    mcc_std: float
    roc_auc_std: float
    eer_std: float


class Validation(NamedTuple):
    folds: list[Scored]
    model: Scorer  # the last fold's

    @property
    def clips(self) -> pd.DataFrame:
        return pd.concat([fold.clips for fold in self.folds], ignore_index=True)

    def figures(self) -> CrossValidated:
        return mean_figures(self.folds)


def mean_figures(folds: Sequence[Scored]) -> CrossValidated:
    by_fold = [fold.block_metrics.model_dump() for fold in folds if fold.block_metrics]
    table = pd.DataFrame(by_fold, columns=BLOCK_METRICS)
    spreads = table.std(ddof=0).add_suffix("_std")
    clips = pd.concat([fold.clips for fold in folds], ignore_index=True)
    return CrossValidated(**table.mean(), clip_eer=float(curve_of(clips).eer()), **spreads)


def cross_validate(sample: Sample, folds: Sequence[Fold], learner: Learner, *, unseen: bool = False) -> Validation:
    """Only with `unseen` are the conditions scored that must not inform any choice."""
    scorable = sample.clean if unseen else sample.clean & sample.seen
    results = []
    for fold in folds:
        model = learner.fit(sample, fold.train)
        results.append(score_clips(sample.only(fold.test & scorable), model.score))
    return Validation(results, model)
