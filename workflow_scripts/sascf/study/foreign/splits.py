"""Dealing a table's rows into splits and folds, with groups of rows kept whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sascf.evaluation.metrics import Flags, Indices
from sascf.seeding import share_out

_SHARES = {"train": 0.8, "validation": 0.1, "test": 0.1}


class Deal(NamedTuple):
    """A value per row."""

    splits: NDArray[np.str_]
    folds: Indices  # meaningful in `train` only


def deal(groups: Indices, genuine: Flags, folds: int, seed: int) -> Deal:
    """`groups` numbers each row's group from 0, and there are at least three."""
    strata = _strata(groups, genuine)
    sizes = [share_out(len(members), _SHARES) for members in strata]
    fold_count = min(folds, *(own["train"] for own in sizes))
    draws = np.random.default_rng(seed).random(int(groups.max()) + 1)
    split_of = np.empty(len(draws), object)
    fold_of = np.empty(len(draws), int)
    for members, own in zip(strata, sizes, strict=True):
        shuffled = members[np.argsort(draws[members])]
        split_of[shuffled] = np.repeat(list(own), list(own.values()))
        fold_of[shuffled] = np.arange(len(shuffled)) % fold_count
    return Deal(splits=split_of[groups].astype(str), folds=fold_of[groups])


def _strata(groups: Indices, genuine: Flags) -> list[Indices]:
    """Where groups are of one class, the classes are dealt out separately, so that every split and fold gets both."""
    genuine_share = np.bincount(groups, genuine) / np.bincount(groups)
    classes: list[Indices] = [np.flatnonzero(genuine_share > 0.5), np.flatnonzero(genuine_share <= 0.5)]
    mostly_pure = np.isin(genuine_share, (0, 1)).mean() > 0.5
    if mostly_pure and min(map(len, classes)) >= len(_SHARES):
        return classes
    return [np.arange(len(genuine_share))]
