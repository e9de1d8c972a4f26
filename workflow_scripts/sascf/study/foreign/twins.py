"""Rows that are equal or nearly so. On both sides of a split, one would tell a classifier the other's label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sascf.detectors.classical.models import Scaling
from sascf.evaluation.metrics import Floats, Indices
from sascf.features.blocks import Values

_MOST_NEAR_TWINS = 64
_LEAST_GAP = 2  # between the distance to a row's last twin and that to the next row, as a ratio
_CHANCE_TWINS = 0.02  # how many to expect in a whole table of evenly spread rows
_ROWS_COMPARED = 1024
_PARTITIONS = 3  # twins that one of them parts meet in another


def _number_equal_rows(values: Values) -> Indices:
    """A number per row, shared by equal rows, from 0 in the order of appearance."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values + 0.0, copy=False), index=False)  # adding 0 makes -0 into 0
    return pd.factorize(hashes)[0]


def number_twins(values: Values) -> Indices:
    """A number per row, shared by rows that are equal, or far nearer to each other than to any others.

    The labels play no part. The time grows with the number of rows, not with its square.
    """
    equal = _number_equal_rows(values)
    _, firsts = np.unique(equal, return_index=True)
    distinct = Scaling.of(values).apply(values[firsts])
    most = min(_MOST_NEAR_TWINS, len(distinct) // 20)  # a larger cluster is the shape of the data, such as a class
    if not most:
        return equal
    gaps = _telling_gaps(most, rows=len(distinct), dimensions=int(np.count_nonzero(distinct.any(axis=0))))
    random = np.random.default_rng(0)
    links = []
    for _ in range(_PARTITIONS if len(distinct) > _ROWS_COMPARED else 1):
        for members in _neighbourhoods(distinct, np.arange(len(distinct)), random):
            links.append(members[_twin_pairs(distinct[members], gaps)])
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(distinct), len(distinct)))
    _, clusters = connected_components(graph, directed=False)
    return clusters[equal]


def _telling_gaps(most: int, *, rows: int, dimensions: int) -> Floats:
    """How wide the gap after 1 to `most` neighbours must be for chance to be no explanation.

    Among evenly spread rows, a gap of r follows the k-th neighbour with the probability r ** (-k * dimensions).
    """
    neighbours = np.arange(1, most + 1)
    return np.maximum((rows / _CHANCE_TWINS) ** (1 / (neighbours * max(dimensions, 1))), _LEAST_GAP)


def _neighbourhoods(rows: Values, members: Indices, random: np.random.Generator) -> Iterator[Indices]:
    """Halves the rows along random directions, until each part is small enough to compare all its pairs."""
    if len(members) <= _ROWS_COMPARED:
        yield members
        return
    heights = rows[members] @ random.standard_normal(rows.shape[1], np.float32)
    for half in np.array_split(members[np.argsort(heights)], 2):
        yield from _neighbourhoods(rows, half, random)


def _twin_pairs(rows: Values, gaps: Floats) -> Indices:
    """`[2, pairs]`. A row's twins are its neighbours before the last wide gap in their distances."""
    most = len(gaps)
    exact = rows.astype(np.float64)
    norms = np.vecdot(exact, exact)
    squares = np.maximum(norms[:, None] + norms - 2 * exact @ exact.T, 1e-10)
    nearest_squares = np.sort(np.partition(squares, most + 1, axis=1)[:, : most + 2], axis=1)[:, 1:]  # not itself
    before_gap = nearest_squares[:, 1:] > gaps**2 * nearest_squares[:, :-1]
    reach = (nearest_squares[:, :-1] * before_gap).max(axis=1)
    return np.array(np.nonzero(squares <= reach[:, None]))
