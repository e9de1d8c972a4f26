"""The features before any classifier: their correlation with the class, and their principal components."""

from __future__ import annotations

import numpy as np

from sascf.evaluation.breakdown import Row
from sascf.evaluation.metrics import Floats, Indices, equal_weights
from sascf.study.sample import Sample

_PLOTTED_POINTS = 1500


def correlation_and_pca(sample: Sample, blocks: Indices, seed: int) -> tuple[list[Row], list[Row], list[Row]]:
    """Correlations with fake as 1, strongest first; each component's share of the variance; and points to plot.

    Classes and conditions are weighted equally.
    """
    genuine = sample.labels[blocks]
    weights = equal_weights(genuine, sample.conditions[blocks])
    rows = _standardised(sample.values[blocks].astype(float), weights)
    correlations = (weights * np.where(genuine, -1, 1)) @ rows
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh((rows.T * weights) @ rows))
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    shown = np.random.default_rng(seed).choice(len(rows), min(len(rows), _PLOTTED_POINTS), replace=False, p=weights)
    points = np.pad(rows[shown] @ axes[:, :2], ((0, 0), (0, max(2 - len(axes), 0))))
    return (
        [
            {"feature": sample.columns[n], "pcc": correlations[n]}
            for n in np.argsort(-np.abs(correlations), kind="stable")
        ],
        [
            {"component": number + 1, "variance_share": max(variance, 0) / (variances.sum() or 1)}
            | dict(zip((f"loading_{name}" for name in sample.columns), axes[:, number], strict=True))
            for number, variance in enumerate(variances)
        ],
        [
            {"x": round(x, 3), "y": round(y, 3), "label": int(g)}
            for (x, y), g in zip(points, genuine[shown], strict=True)
        ],
    )


def _standardised(rows: Floats, weights: Floats) -> Floats:
    constant = (rows == rows[0]).all(axis=0)
    rows -= weights @ rows
    rows /= np.where(constant, np.inf, np.sqrt(weights @ np.square(rows)))
    return rows
