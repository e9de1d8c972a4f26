"""The features before any classifier: their correlation with the class, and their principal components."""

from typing import NamedTuple

import numpy as np
from pydantic import ConfigDict

from sascf.evaluation.metrics import Floats, Indices, equal_weights
from sascf.storage.records import Record
from sascf.study.sample import Sample

_PLOTTED_POINTS = 1500


class Correlation(Record):
    feature: str
    pcc: float  # Pearson's, with fake as 1


class Component(Record):
    """A principal component. It also has a `loading_<feature>` for each feature."""

    model_config = ConfigDict(extra="allow")
    component: int
    variance_share: float


class Point(Record):
    """A block on the first two components."""

    x: float
    y: float
    label: int


class Structure(NamedTuple):
    correlations: list[Correlation]  # the strongest first
    components: list[Component]
    points: list[Point]


def describe_features(sample: Sample, blocks: Indices, seed: int) -> Structure:
    """Of these blocks, with classes and conditions weighted equally."""
    genuine = sample.labels[blocks]
    weights = equal_weights(genuine, sample.conditions[blocks])
    rows = _standardised(sample.values[blocks].astype(float), weights)

    standardised_class = np.where(genuine, -1, 1)
    pccs = (weights * standardised_class) @ rows
    strongest_first = np.argsort(-np.abs(pccs), kind="stable")
    correlations = [Correlation(feature=sample.columns[n], pcc=pccs[n]) for n in strongest_first]

    variances, axes = _principal_axes(rows, weights)
    shares = np.maximum(variances, 0) / (variances.sum() or 1)
    components = []
    for number, (share, axis) in enumerate(zip(shares, axes.T, strict=True), 1):
        loadings = {f"loading_{name}": float(value) for name, value in zip(sample.columns, axis, strict=True)}
        components.append(Component(component=number, variance_share=share, **loadings))

    shown = np.random.default_rng(seed).choice(len(rows), min(len(rows), _PLOTTED_POINTS), replace=False, p=weights)
    places = np.zeros((len(shown), 2))  # a single feature has no second component
    places[:, : len(axes)] = (rows[shown] @ axes[:, :2]).round(3)
    points = [Point(x=x, y=y, label=int(label)) for (x, y), label in zip(places, genuine[shown], strict=True)]
    return Structure(correlations, components, points)


def _standardised(rows: Floats, weights: Floats) -> Floats:
    """In place. A constant column becomes zeros."""
    constant = (rows == rows[0]).all(axis=0)
    rows -= weights @ rows
    rows /= np.where(constant, np.inf, np.sqrt(weights @ np.square(rows)))
    return rows


def _principal_axes(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The variances from the largest down, and a column per axis. Each axis has its largest loading positive."""
    variances, axes = np.linalg.eigh((rows.T * weights) @ rows)
    variances, axes = variances[::-1], axes[:, ::-1]
    largest_loadings = axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))]
    return variances, axes * np.sign(largest_loadings)
