"""Trained classifiers as plain arrays. Scoring needs only NumPy, and a higher score means genuine, with 0 undecided."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_CELLS_AT_ONCE = 500_000
_MOST_DEPTH = 4096


@dataclass(frozen=True)
class Model(ABC):
    mean: Array
    scale: Array

    def score(self, values: Array) -> Array:
        step = max(_CELLS_AT_ONCE // max(self.width, len(self.mean)), 1)
        parts = (
            standardise(values[start : start + step], self.mean, self.scale) for start in range(0, len(values), step)
        )
        return np.concatenate([np.zeros(0), *map(self.decide, parts)])

    @abstractmethod
    def decide(self, rows: Array) -> Array:
        """Scores for standardised rows."""

    @property
    def width(self) -> int:
        """How many values scoring holds per row."""
        return 1

    def arrays(self) -> dict[str, Array]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}


def standardise(values: Array, mean: Array, scale: Array) -> Array:
    return np.ascontiguousarray((values - mean) / scale, np.float32)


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
            if not len(level := np.unique(self.children[level[self.children[level, 0] != level]])):
                return depth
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
        nearest = np.argpartition(self.squared_distances(rows), int(self.count) - 1, axis=1)[:, : int(self.count)]
        weights = 1 / np.maximum(np.linalg.norm(self.vectors[nearest] - rows[:, None], axis=2), 1e-9)
        return (weights * self.coefficients[nearest]).sum(axis=1) / weights.sum(axis=1)


KINDS: Mapping[str, type[Model]] = {kind.__name__: kind for kind in (Linear, Trees, Kernel, Neighbours)}
