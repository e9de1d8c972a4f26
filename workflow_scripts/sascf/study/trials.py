"""One classifier's search and cross-validation."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sascf.detectors.classical import classifiers
from sascf.detectors.classical.models import Model
from sascf.errors import SascfError
from sascf.evaluation.breakdown import curve_of
from sascf.evaluation.metrics import BLOCK_METRICS, ErrorCurve, Flags, Floats, equal_weights, has_both_classes
from sascf.features.pooling import pool
from sascf.study.folds import Fold, Folding
from sascf.study.sample import Sample
from sascf.study.settings import DetectionSettings, Search

Trial = dict[str, Any]
_TIMED_BLOCKS = 50


@dataclass(frozen=True)
class Learner:
    classifier: str
    parameters: classifiers.Parameters
    max_rows: int
    seed: int

    @classmethod
    def of(cls, trial: Trial) -> Learner:
        return cls(trial["model"], trial["parameters"], trial["max_rows"], trial["seed"])

    def fit(self, sample: Sample, clips: Flags) -> Model:
        """On these clips' speech, undersampled to equal classes, and as far as it goes to equal conditions."""
        blocks = sample.speech_blocks(clips)
        labels = sample.labels[blocks]
        if not has_both_classes(labels):
            raise SascfError(
                "The training clips lack genuine or fake speech of a second or more. Add longer recordings."
            )
        count = min(np.count_nonzero(labels), np.count_nonzero(~labels), self.max_rows // 2)
        luck = np.random.default_rng(self.seed).exponential(size=len(blocks))
        order = np.argsort(luck / equal_weights(labels, sample.conditions[blocks]))
        rows = np.sort(blocks[np.r_[order[labels[order]][:count], order[~labels[order]][:count]]])
        return classifiers.fit(self.classifier, self.parameters, sample.values[rows], sample.labels[rows], self.seed)


class Scored(NamedTuple):
    block_metrics: dict[str, float] | None  # None without speech of both classes
    clips: pd.DataFrame  # with a `score`; silent clips are left out


def score_clips(sample: Sample, score_rows: Callable[[Floats], Floats]) -> Scored:
    scores = score_rows(sample.values)
    speech, metrics = sample.speech_blocks(sample.clean), None
    if has_both_classes(labels := sample.labels[speech]):
        metrics = ErrorCurve(scores[speech], labels, equal_weights(labels, sample.conditions[speech])).block_metrics()
    return Scored(
        metrics, sample.clips.assign(score=pool(scores, sample.weights, sample.clip_of)).dropna(subset="score")
    )


class Validation(NamedTuple):
    folds: list[Scored]
    model: Model  # the last fold's

    @property
    def clips(self) -> pd.DataFrame:
        return pd.concat([fold.clips for fold in self.folds], ignore_index=True)

    def figures(self) -> dict[str, float]:
        """The block metrics' means and spreads over the folds, and the EER of all their clips together."""
        table = pd.DataFrame([fold.block_metrics for fold in self.folds if fold.block_metrics], columns=BLOCK_METRICS)
        spreads = table.std(ddof=0).add_suffix("_std")
        return {**table.mean(), "clip_eer": float(curve_of(self.clips).eer()), **spreads}


def cross_validate(sample: Sample, folds: Sequence[Fold], learner: Learner, *, unseen: bool = False) -> Validation:
    """Only with `unseen` are the conditions scored that must not inform any choice."""
    results = []
    for fold in folds:
        model = learner.fit(sample, fold.train)
        results.append(score_clips(sample.only(fold.test & sample.clean & (sample.seen | unseen)), model.score))
    return Validation(results, model)


def candidates(search: Search, count: int, seed: int) -> list[dict[str, float]]:
    """The first value of every list, then seeded draws of other combinations."""
    sizes = [len(values) for values in search.space.values()]
    others = np.random.default_rng(seed).choice(math.prod(sizes) - 1, min(count, math.prod(sizes)) - 1, replace=False)
    return [
        {name: values[index] for (name, values), index in zip(search.space.items(), place, strict=True)}
        for place in (np.unravel_index(number, sizes) for number in (0, *(others + 1)))
    ]


def rank(figures: dict[str, Any]) -> tuple[float, float]:
    return figures["clip_eer"], figures["eer"]


def run_trial(
    sample: Sample, folding: Folding, features: str, name: str, settings: DetectionSettings, seed: int
) -> Trial:
    if not folding.folds:
        raise SascfError(
            "There are too few clips of a second or more to train and validate on. Raise the number of clips."
        )
    search = getattr(settings.search, name)
    first, rest = folding.folds[: settings.search_folds], folding.folds[settings.search_folds :]
    learners = [Learner(name, each, search.max_rows, seed) for each in candidates(search, settings.trials, seed)]
    searched = [(cross_validate(sample, first, learner), learner) for learner in learners]
    best, learner = min(searched, key=lambda pair: pair[0].figures()["eer"])
    if rest:
        best = best._replace(folds=best.folds + cross_validate(sample, rest, learner).folds)
    return {
        "model": name,
        "features": features,
        **best.figures(),
        "ms_per_block": _latency_ms(best.model, sample),
        "folds": len(best.folds),
        "parameters": learner.parameters,
        "max_rows": learner.max_rows,
        "seed": seed,
    }


def _latency_ms(model: Model, sample: Sample) -> float:
    """The median time to classify one block alone, as a live detector does."""
    times = []
    for row in sample.values[:_TIMED_BLOCKS]:
        started = time.perf_counter()
        model.score(row[None])
        times.append(time.perf_counter() - started)
    return round(1000 * float(np.median(times)), 3)
