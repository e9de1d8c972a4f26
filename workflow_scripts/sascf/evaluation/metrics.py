"""Detection metrics. Higher scores mean genuine, and a label is True or 1 for genuine.

Each class's weights are normalised, so every figure is that of a balanced set.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sascf.storage.records import Record

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]

# ASVspoof 5: a spoof prior of 0.05, a cost of 1 for rejecting genuine speech and of 10 for accepting a spoof.
FALSE_ALARM_COST = 1 * 0.95 / (10 * 0.05)
BAYES_THRESHOLD = -math.log(FALSE_ALARM_COST)
NO_EVIDENCE = 0.0  # the log-likelihood ratio of a clip in which a detector has nothing to judge
FIELD_METRICS = ("eer", "min_dcf", "act_dcf", "cllr")
_ROUNDING = 1e-12  # of summed weights: points this close to equally good count as tied


class BlockMetrics(Record):
    """The RVC study's seven figures, with fake as the positive class and the decision at a score of 0."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    mcc: float
    roc_auc: float
    eer: float


BLOCK_METRICS = BlockMetrics.columns()


class ErrorCurve:
    """Both error rates at every threshold that falls between two different scores, so that ties are never split.

    A score at or above the threshold is accepted as genuine. `false_alarms` is the share of genuine trials rejected
    (ASVspoof's Pmiss), and `misses` the share of fakes accepted. `weights` may be `[resamples, trials]`.
    """

    def __init__(self, scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None = None) -> None:
        order = np.argsort(scores, kind="stable")
        ranked = np.asarray(scores, float)[order]
        genuine = np.asarray(labels, bool)[order]
        weight = np.ones(len(order)) if weights is None else np.asarray(weights, float)[..., order]
        starts = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1]])
        self.thresholds = np.r_[ranked[starts], np.inf]
        self.false_alarms = _share_below(weight * genuine, starts)
        self.misses = 1 - _share_below(weight * ~genuine, starts)

    def _closest(self) -> Indices:
        """The first threshold at which the two rates are nearest to equal."""
        gap = np.abs(self.false_alarms - self.misses)
        is_smallest = gap <= gap.min(axis=-1, keepdims=True) + _ROUNDING
        return is_smallest.argmax(axis=-1, keepdims=True)

    def eer(self) -> Floats:
        return np.take_along_axis(self.false_alarms + self.misses, self._closest(), axis=-1)[..., 0] / 2

    def min_dcf(self) -> Floats:
        return (FALSE_ALARM_COST * self.false_alarms + self.misses).min(axis=-1)

    def act_dcf(self) -> Floats:
        false_alarms, misses = self.rates_at(BAYES_THRESHOLD)
        return FALSE_ALARM_COST * false_alarms + misses

    def cllr(self) -> Floats:
        scores = self.thresholds[:-1]
        genuine = (np.diff(self.false_alarms) * np.logaddexp(0, -scores)).sum(axis=-1)
        spoof = (-np.diff(self.misses) * np.logaddexp(0, scores)).sum(axis=-1)
        return (genuine + spoof) / (2 * math.log(2))

    def roc_auc(self) -> Floats:
        return np.asarray(np.trapezoid(1 - self.misses, self.false_alarms))

    def rates_at(self, threshold: float) -> tuple[Floats, Floats]:
        """False alarms and misses."""
        point = np.searchsorted(self.thresholds, threshold)
        return self.false_alarms[..., point], self.misses[..., point]

    def thinned(self, points: int) -> Indices:
        """The places of at most so many thresholds, evenly spaced in log odds, which keeps the curve's tails."""
        if len(self.thresholds) <= points:
            return np.arange(len(self.thresholds))
        rates = np.clip([self.false_alarms, 1 - self.misses], 1e-6, 1 - 1e-6)
        travelled = np.log(rates / (1 - rates)).sum(axis=0)
        stops = np.linspace(travelled[0], travelled[-1], points)
        return np.unique(np.searchsorted(travelled, stops))

    def field_metrics(self) -> dict[str, Floats]:
        return {name: getattr(self, name)() for name in FIELD_METRICS}

    def block_metrics(self) -> BlockMetrics:
        false_alarms, misses = map(float, self.rates_at(0))
        recall = 1 - misses
        flagged = recall + false_alarms  # with each class weighing 1
        spread = math.sqrt(max(flagged * (2 - flagged), 0))
        return BlockMetrics(
            accuracy=1 - (false_alarms + misses) / 2,
            precision=recall / flagged if flagged else 0.0,
            recall=recall,
            f1=2 * recall / (1 + flagged),
            mcc=(recall - false_alarms) / spread if spread else 0.0,
            roc_auc=float(self.roc_auc()),
            eer=float(self.eer()),
        )


def _share_below(weights: Floats, starts: Indices) -> Floats:
    """The share of the weight that lies below each threshold. `starts` are the first trials of each distinct score.

    Without any weight, as in a resample that missed a class, it is NaN throughout, and so is every figure.
    """
    running = np.add.reduceat(weights, starts, axis=-1).cumsum(axis=-1)
    return np.concatenate([np.zeros_like(running[..., :1]), running], axis=-1) / running[..., -1:]


def eer(scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None = None) -> float:
    return float(ErrorCurve(scores, labels, weights).eer())


def chance_eer_error(genuine: int, spoof: int) -> float:
    """The standard error of the EER of scores that are pure chance, on so many trials."""
    return 0.25 * math.sqrt(1 / genuine + 1 / spoof)


def equal_weights(labels: ArrayLike, conditions: ArrayLike) -> Floats:
    """Weights that add up to 1, with half for each class, shared equally by its conditions."""
    genuine, condition = np.asarray(labels, bool), np.asarray(conditions)
    weights = np.zeros(len(genuine))
    for members in (genuine, ~genuine):
        _, groups, sizes = np.unique(condition[members], return_inverse=True, return_counts=True)
        weights[members] = 1 / (2 * len(sizes) * sizes[groups])
    return weights


def has_both_classes(labels: ArrayLike) -> bool:
    return bool(np.any(labels) and not np.all(labels))
