"""Turning scores into log-likelihood ratios."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sascf.evaluation.metrics import ErrorCurve, Flags, Floats

_PENALTY = 0.1  # on the squared slope per standard deviation of the scores, against one unit of loss per trial
_LEAST_SLOPE = 1e-3
_USELESS_CLLR = 0.98  # 1 is knowing nothing. Normally distributed scores with an EER of 43 % reach this


class Line(NamedTuple):
    slope: float
    offset: float


def calibrate(scores: Floats, labels: Flags, weights: Floats, *, trials_per_class: float | None = None) -> Line:
    """A logistic regression on balanced `weights` that add up to 1.

    Few trials give a modest slope even if they separate perfectly: the targets are smoothed as Platt proposed, and
    the slope is penalised. It stays positive, so an unlucky validation set never turns a detector upside down.
    Scores that are not independent, such as a clip's blocks, need `trials_per_class` to say how much they are worth.
    """
    centre = float(np.average(scores, weights=weights))
    spread = float(np.sqrt(np.average((scores - centre) ** 2, weights=weights))) or 1.0
    trials_per_class = trials_per_class or effective_trials(weights)
    targets = np.where(labels, trials_per_class + 1, 1) / (trials_per_class + 2)
    line = _logistic_regression((scores - centre) / spread, targets, weights, _PENALTY / trials_per_class)
    if line.slope <= _LEAST_SLOPE:
        line = Line(_LEAST_SLOPE, 0.0)
    return Line(line.slope / spread, line.offset - line.slope * centre / spread)


def effective_trials(weights: Floats) -> float:
    """How many equally weighted trials of each class these weights are worth."""
    return float(1 / (2 * np.square(weights).sum()))


def is_useful(line: Line, scores: Floats, labels: Flags, weights: Floats) -> bool:
    """Whether the calibrated scores say anything about these trials' labels."""
    return bool(ErrorCurve(line.slope * scores + line.offset, labels, weights).cllr() < _USELESS_CLLR)


def _logistic_regression(scores: Floats, targets: Floats, weights: Floats, slope_penalty: float) -> Line:
    inputs = np.column_stack([scores, np.ones(len(scores))])
    penalty = np.diag([slope_penalty, 0])

    def loss(line: Floats) -> float:
        logits = inputs @ line
        cross_entropy = np.logaddexp(0, logits) - targets * logits
        return float(weights @ cross_entropy + line @ penalty @ line / 2)

    def gradient(line: Floats) -> Floats:
        return inputs.T @ (weights * (expit(inputs @ line) - targets)) + penalty @ line

    def hessian(line: Floats) -> Floats:
        chances = expit(inputs @ line)
        return (inputs.T * (weights * chances * (1 - chances))) @ inputs + penalty

    best = minimize(loss, np.zeros(2), jac=gradient, hess=hessian, method="trust-exact", options={"gtol": 1e-12})
    return Line(*best.x.tolist())
