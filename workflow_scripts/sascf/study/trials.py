"""One classifier's search and cross-validation."""

import math
import time
from collections.abc import Callable

import numpy as np

from sascf.detectors.classical.base import Search
from sascf.detectors.interface import Array
from sascf.evaluation.metrics import Floats
from sascf.study.folds import Folding
from sascf.study.sample import Sample
from sascf.study.settings import DetectionSettings
from sascf.study.validation import CrossValidated, Learner, Scored, Validation, cross_validate

_TIMED_BLOCKS = 50


class Trial(CrossValidated):
    """How well a classifier did on a feature set, and the settings with which it did so."""

    model: str
    features: str
    ms_per_block: float
    folds: int
    parameters: dict[str, int | float]
    max_rows: int
    seed: int

    @property
    def learner(self) -> Learner:
        return Learner(self.model, self.parameters, self.max_rows, self.seed)

    @property
    def rank(self) -> tuple[float, float]:
        """Lower is better."""
        return self.clip_eer, self.eer


def run_trial(
    sample: Sample, folding: Folding, *, features: str, model: str, settings: DetectionSettings, seed: int
) -> Trial:
    folds = folding.required().folds
    search = settings.search_of(model)
    search_folds, other_folds = folds[: settings.search_folds], folds[settings.search_folds :]
    learners = [Learner(model, each, search.max_rows, seed) for each in candidates(search, settings.trials, seed)]
    searched = [cross_validate(sample, search_folds, learner) for learner in learners]
    eers = np.array([[_block_eer(fold) for fold in validation.folds] for validation in searched])
    winner = _best_candidate(eers)
    learner = learners[winner]
    # The winner's own results on the search folds are flattered by having been chosen there. So each search fold
    # reports the candidate that the other search folds choose.
    reported = [searched[_best_candidate(np.delete(eers, n, axis=1))].folds[n] for n in range(len(search_folds))]
    validation = Validation(reported, searched[winner].model)
    if other_folds:
        rest = cross_validate(sample, other_folds, learner)
        validation = Validation(validation.folds + rest.folds, rest.model)
    return Trial(
        **validation.figures().model_dump(),
        model=model,
        features=features,
        ms_per_block=median_ms(validation.model.score, sample.values[:_TIMED_BLOCKS, None]),
        folds=len(validation.folds),
        parameters=dict(learner.parameters),
        max_rows=learner.max_rows,
        seed=seed,
    )


def _block_eer(fold: Scored) -> float:
    return fold.block_metrics.eer if fold.block_metrics else 0.0  # which favours no candidate


def _best_candidate(eers: Floats) -> int:
    """From `[candidates, folds]`. Without folds it is the first, which has every parameter's default."""
    return int(eers.sum(axis=1).argmin())


def candidates(search: Search, count: int, seed: int) -> list[dict[str, float]]:
    """The first value of every list, then seeded draws of other combinations."""
    space = search.space
    sizes = [len(values) for values in space.values()]
    combinations = math.prod(sizes)  # numbered from 0, which takes every list's first value
    drawn = 1 + np.random.default_rng(seed).choice(combinations - 1, min(count, combinations) - 1, replace=False)
    chosen = []
    for number in (0, *drawn):
        places = np.unravel_index(number, sizes)
        chosen.append({name: space[name][place] for name, place in zip(space, places, strict=True)})
    return chosen


def median_ms(score: Callable[[Array], object], blocks: Array) -> float:
    """The time to score one block alone, as a live detector does."""
    times = []
    for block in blocks:
        started = time.perf_counter()
        score(block)
        times.append(time.perf_counter() - started)
    return round(1000 * float(np.median(times)), 3)
