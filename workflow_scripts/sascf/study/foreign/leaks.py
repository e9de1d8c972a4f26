"""Columns that describe a row and not its sound. A classifier would read the label off them.

A measurement may separate the classes perfectly and is still kept. What gives bookkeeping away is how its values lie.
"""

import re
from enum import StrEnum

import numpy as np

from sascf.evaluation.metrics import Flags, Floats, Indices, has_both_classes
from sascf.storage.tables import plain

# The columns of an unnamed index, and of our own feature tables.
_BOOKKEEPING = re.compile(
    r"|unnamed:.*|__index.*|cue_.*|index|id|key|file(name)?|split|fold|block|speech|weight|location"
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")  # of file_id, fileId and FILE ID alike
_ID_ENDINGS = frozenset(("id", "ids", "idx", "uid", "uuid", "fileid", "file", "speaker", "spk", "fold", "timestamp"))

_MOST_CODES = 8  # different values in a column of codes, such as sample rates
_MOST_DISTINCT_SHARE = 0.75  # of the rows, for values to count as recurring
_NEAR_COPY_ACCURACY = 0.95
_FEWEST_EVEN_STEPS = 12  # that chance would hardly produce without also repeating a value
_STEPS_PER_COLLISION = 10  # chance gives two at most
_FEWEST_IDS_PER_CLASS = 5


class Leak(StrEnum):
    """Why a column is no feature."""

    NAME = "bookkeeping, by its name"
    CODE = "a code that gives the label away"
    COUNTER = "a running number"
    GROUP = "an id of groups of rows"


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(plain(name)))


def find_row_leak(name: str, values: Floats, genuine: Flags) -> Leak | None:
    """Whether a column copies the label, or numbers the rows."""
    words = _NAME_WORD.findall(name)
    if words and words[-1].lower() in _ID_ENDINGS and (_is_whole(values) or _is_sorted(values)):
        return Leak.NAME
    if _copies_label(values, genuine) or _marks_one_class(values, genuine):
        return Leak.CODE
    if _follows_the_rows(values, genuine) or _counts_in_each_class(values, genuine):
        return Leak.COUNTER
    return None


def find_group_leak(values: Floats, genuine: Flags) -> Leak | None:
    """Whether a column numbers speakers, files or generators. It must be given only one row of each set of twins."""
    if not has_both_classes(genuine):
        return None
    if _counts_in_each_class(values, genuine):
        return Leak.GROUP
    distinct, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if not _recurs_within_classes(groups, genuine):
        return None
    if len(distinct) <= _MOST_CODES:
        return Leak.CODE
    if not _is_whole(values):
        return None
    is_genuine_value = np.bincount(groups, genuine) > 0
    end_sizes = np.concatenate([sizes[side][[0, -1]] for side in (is_genuine_value, ~is_genuine_value)])
    has_thin_tails = np.median(end_sizes) <= max(np.percentile(sizes, 75) / 3, 1)  # as measurements have
    return Leak.GROUP if _classes_alternate(groups, genuine) or not has_thin_tails else None


def is_measured_per_recording(values: Floats, genuine: Flags) -> bool:
    """Whether a feature repeats for all the rows of a recording, as its duration does, and so tells which they are."""
    _, groups = np.unique(values, return_inverse=True)
    return _recurs_within_classes(groups, genuine) and _classes_alternate(groups, genuine)


def separates(values: Floats, genuine: Flags) -> bool:
    """Whether one threshold tells every row's class."""
    return bool(values[genuine].max() < values[~genuine].min() or values[~genuine].max() < values[genuine].min())


def names_recordings(groups: Indices, genuine: Flags) -> bool:
    """Whether a column that is no feature has values that recur, each in one class: a file's name, say."""
    if groups.max() + 1 == len(groups) or not _one_class_each(groups, genuine):
        return False
    return min(len(np.unique(groups[side])) for side in (genuine, ~genuine)) >= _FEWEST_IDS_PER_CLASS


def _copies_label(values: Floats, genuine: Flags) -> bool:
    """Two values, however they are scaled, that match the classes in all but a few rows."""
    is_high = values == values.max()
    if not (is_high | (values == values.min())).all():
        return False
    accuracy = (is_high[genuine].mean() + (~is_high)[~genuine].mean()) / 2
    return max(accuracy, 1 - accuracy) >= _NEAR_COPY_ACCURACY


def _marks_one_class(values: Floats, genuine: Flags) -> bool:
    """All rows of one class have a value that no other row has, as where the attack is 0 for genuine speech."""
    return any(np.array_equal(values == values[side][0], side) for side in (genuine, ~genuine))


def _follows_the_rows(values: Floats, genuine: Flags) -> bool:
    """It only rises or only falls: in even steps, or down a table that is sorted by label."""
    if not _is_sorted(values) or values[0] == values[-1]:
        return False
    steps = np.diff(values)
    sorted_by_label = np.count_nonzero(np.diff(genuine)) == 1
    return sorted_by_label or bool(np.allclose(steps, steps.mean(), rtol=0.5, atol=0))


def _counts_in_each_class(values: Floats, genuine: Flags) -> bool:
    return _counts(values[genuine]) and _counts(values[~genuine])


def _counts(values: Floats) -> bool:
    """Values in even steps that occur equally often. Where measured ones lie so close together, many collide."""
    distinct, sizes = np.unique(values, return_counts=True)
    steps = np.diff(distinct)
    if len(steps) < _FEWEST_IDS_PER_CLASS:
        return False
    neighbours = np.count_nonzero(steps < 1.01 * steps.min())
    irregular = np.count_nonzero(sizes != np.median(sizes))
    if neighbours == len(steps) and not irregular:
        return True
    return _is_whole(values) and bool(neighbours >= _FEWEST_EVEN_STEPS + _STEPS_PER_COLLISION * irregular)


def _recurs_within_classes(groups: Indices, genuine: Flags) -> bool:
    return bool(groups.max() < len(groups) * _MOST_DISTINCT_SHARE) and _one_class_each(groups, genuine)


def _classes_alternate(groups: Indices, genuine: Flags) -> bool:
    """Along the sorted values. Along a measurement that separates the classes, the class changes once."""
    is_genuine_value = np.bincount(groups, genuine) > 0
    return bool(np.count_nonzero(np.diff(is_genuine_value)) > max(len(is_genuine_value) / 10, 2))


def _one_class_each(groups: Indices, genuine: Flags) -> bool:
    genuine_rows, fake_rows = np.bincount(groups, genuine), np.bincount(groups, ~genuine)
    return not np.minimum(genuine_rows, fake_rows).any()


def _is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
