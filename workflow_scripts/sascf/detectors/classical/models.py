"""Trained classifiers as plain arrays. Scoring needs only NumPy, and a higher score means genuine, with 0 undecided."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sascf.detectors.interface import Array, Scorer

_CELLS_AT_ONCE = 500_000
_MOST_DEPTH = 4096


class Scaling(NamedTuple):
    """Gives every column a mean of 0 and a standard deviation of 1. A constant column is only centred."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, values: Array) -> Scaling:
        mean = values.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = values - mean
        squares = np.einsum("ij,ij->j", centred, centred, dtype=np.float64)  # needs no float64 copy of the rows
        spread = np.sqrt(squares / len(values)).astype(np.float32)
        return cls(mean, np.where(spread > 0, spread, np.float32(1)))

    def apply(self, values: Array) -> Array:
        return np.ascontiguousarray((values - self.mean) / self.scale, np.float32)


@dataclass(frozen=True)
class Model(Scorer):
    """Standardises rows of features, then decides on them. Every field is an array, and is saved under its name."""

    mean: Array
    scale: Array

    def score(self, inputs: Array) -> Array:
        scaling = Scaling(self.mean, self.scale)
        step = max(_CELLS_AT_ONCE // max(self.width, len(self.mean)), 1)
        parts = [self.decide(scaling.apply(inputs[start : start + step])) for start in range(0, len(inputs), step)]
        return np.concatenate([np.zeros(0), *parts])

    @abstractmethod
    def decide(self, rows: Array) -> Array:
        """Scores for standardised rows."""

    @property
    def width(self) -> int:
        """How many values scoring holds per row."""
        return 1

    def arrays(self) -> dict[str, Array]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(**arrays)


@dataclass(frozen=True)
class Linear(Model):
    coefficients: Array
    bias: Array

    def decide(self, rows: Array) -> Array:
        return rows @ self.coefficients + self.bias


@dataclass(frozen=True)
class Trees(Model):
    """All trees' nodes in one table. A row goes to `children[node, value > threshold]`, and a leaf leads to itself."""

    roots: Array
    features: Array
    thresholds: Array
    children: Array
    leaves: Array  # what a leaf adds to the score

    @property
    def width(self) -> int:
        return len(self.roots)

    def decide(self, rows: Array) -> Array:
        starts = np.arange(len(rows))[:, None] * rows.shape[1]
        nodes = self.roots[None].repeat(len(rows), axis=0)
        for _ in range(self._depth):  # `take` reads an array as flat, and is quicker than indexing
            above = rows.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + above)
        return self.leaves.take(nodes).sum(axis=1)

    @cached_property
    def _depth(self) -> int:
        level = self.roots
        for depth in range(_MOST_DEPTH):
            inner_nodes = level[self.children[level, 0] != level]
            if not len(inner_nodes):
                return depth
            level = np.unique(self.children[inner_nodes])
        raise ValueError("a tree has a cycle")


@dataclass(frozen=True)
class _ByDistance(Model):
    vectors: Array
    coefficients: Array

    @property
    def width(self) -> int:
        return len(self.vectors) // 8  # a matrix product needs many rows to be quick

    def squared_distances(self, rows: Array) -> Array:
        distances = rows @ self.vectors.T
        distances *= -2
        distances += np.vecdot(self.vectors, self.vectors)
        distances += np.vecdot(rows, rows)[:, None]
        return distances


@dataclass(frozen=True)
class Kernel(_ByDistance):
    """A support vector machine with a Gaussian kernel."""

    gamma: Array
    bias: Array

    def decide(self, rows: Array) -> Array:
        exponents = np.maximum(self.squared_distances(rows) * np.float32(-self.gamma), -60)  # subnormals are slow
        return np.exp(exponents) @ self.coefficients + self.bias


@dataclass(frozen=True)
class Neighbours(_ByDistance):
    """The nearest rows vote with their coefficients, 1 or -1, each weighted by its inverse distance."""

    count: Array

    def decide(self, rows: Array) -> Array:
        count = int(self.count)
        nearest = np.argpartition(self.squared_distances(rows), count - 1, axis=1)[:, :count]
        distances = np.linalg.norm(self.vectors[nearest] - rows[:, None], axis=2)  # exact, unlike the product's
        weights = 1 / np.maximum(distances, 1e-9)
        return (weights * self.coefficients[nearest]).sum(axis=1) / weights.sum(axis=1)


MODELS = (Linear, Trees, Kernel, Neighbours)
