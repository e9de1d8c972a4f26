"""Which clips to train on, and which to hold out together."""

import numpy as np
import pandas as pd

from sascf.dataset.labelled import LabelledAudio
from sascf.evaluation.metrics import Flags, has_both_classes
from sascf.seeding import seeded_number

MOST_FOLDS = 10
_KINDS = ("label", "condition", "codec", "data")


def capped(data: LabelledAudio, max_clips: int, seed: int) -> LabelledAudio:
    """At most so many clips, in their order. The classes share them evenly, as do a class's conditions and codecs."""
    if len(data) <= max_clips:
        return data
    rows = data.rows.assign(draw=[seeded_number(seed, "cap", key) >> 1 for key in data.rows["key"]])
    kinds = [name for name in _KINDS if name in rows]
    # From the finest kind upwards, each takes turns with its siblings.
    rows = rows.sort_values("draw")
    for depth in range(len(kinds), 0, -1):
        turns = rows.groupby(kinds[:depth], dropna=False, observed=True).cumcount()
        rows = rows.iloc[np.argsort(turns.to_numpy(), kind="stable")]
    return data.only(np.sort(rows.index[:max_clips]))


def lacks_groups(groups: pd.Series, genuine: Flags) -> Flags:
    """The clips that cannot be held out by group: those in none, and a class that lies in a single group."""
    lacking = (groups.isna() | (groups.astype(str) == "")).to_numpy(copy=True)
    for members in (genuine, ~genuine):
        if groups[members & ~lacking].nunique() < 2 and not (members & lacking).any():
            lacking |= members
    return lacking


def grouped_folds(groups: pd.Series, genuine: Flags, seed: int) -> list[tuple[Flags, Flags]]:
    """Masks to train and to test on. A group is tested whole and once, and so is a clip that `lacks_groups`."""
    units = pd.factorize(groups)[0]
    alone = lacks_groups(groups, genuine)
    units = pd.factorize(np.where(alone, len(units) + np.arange(len(units)), units))[0]
    sizes = np.column_stack([np.bincount(units, members) / members.sum() for members in (genuine, ~genuine)])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    fold_of_unit, filled = np.zeros(len(sizes), int), np.zeros((min(MOST_FOLDS, len(sizes)), 2))
    for unit in shuffled[np.argsort(-sizes[shuffled].sum(axis=1), kind="stable")]:
        fold_of_unit[unit] = np.argmin(filled @ sizes[unit])  # the fold with least of what this group holds
        filled[fold_of_unit[unit]] += sizes[unit]
    tests = [fold_of_unit[units] == number for number in range(len(filled))]
    return [(~test, test) for test in tests if test.any() and has_both_classes(genuine[~test])]
