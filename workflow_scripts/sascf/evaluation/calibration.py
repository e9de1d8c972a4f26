"""Turning scores into log-likelihood ratios."""

from __future__ import annotations

import numpy as np

from sascf.evaluation.metrics import Flags, Floats

_PENALTY = 0.1  # on the squared slope per standard deviation of the scores, against one unit of loss per trial
_LEAST_SLOPE = 1e-3
_NEWTON_STEPS = 50


def calibrate(scores: Floats, labels: Flags, weights: Floats) -> tuple[float, float]:
    """The slope and offset of a logistic regression on balanced `weights` that add up to 1.

    Few trials give a modest slope even if they separate perfectly: the targets are smoothed as Platt proposed, and
    the slope is penalised. It stays positive, so an unlucky validation set never turns a detector upside down.
    """
    from scipy.special import expit

    centre = float(np.average(scores, weights=weights))
    spread = float(np.sqrt(np.average((scores - centre) ** 2, weights=weights))) or 1.0
    inputs = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    per_class = 1 / (2 * np.square(weights).sum())  # the effective count of trials
    targets = np.where(labels, per_class + 1, 1) / (per_class + 2)
    penalty = np.diag([_PENALTY / per_class, 0])
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = expit(inputs @ line)
        gradient = inputs.T @ (weights * (chances - targets)) + penalty @ line
        hessian = (inputs.T * (weights * chances * (1 - chances))) @ inputs + penalty
        step = np.linalg.solve(hessian, gradient)
        line -= step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-9:
            break
    slope, offset = line if line[0] > _LEAST_SLOPE else (_LEAST_SLOPE, 0.0)
    return float(slope / spread), float(offset - slope * centre / spread)
