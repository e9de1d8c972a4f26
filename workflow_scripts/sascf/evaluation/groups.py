"""Dividing clips by a column, so that each group can be measured."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, CONVERTED
from sascf.errors import SascfError
from sascf.evaluation.clips import POOLED, codecs_of, comparisons, is_of_codec, is_pooled
from sascf.evaluation.metrics import Floats

EMPTY = "(none)"  # the group of clips whose cell is empty
MOST_GROUPS = 5000
_MOST_MEASUREMENTS = 12  # different numbers that still get a group each
_MOST_RANGES = 6


class Group(NamedTuple):
    name: str
    clips: pd.DataFrame
    borrows_genuine: bool = False  # it has only fakes of its own, and holds all the genuine clips beside them


def follows_protocol(rows: pd.DataFrame) -> bool:
    """Whether these are SAS-CF's conditions and codecs. In someone else's table, `condition` can mean anything."""
    return {"condition", "codec"} <= set(rows) and set(rows["condition"].unique()) <= {*CONDITIONS, CONVERTED}


def pool_of(clips: pd.DataFrame) -> pd.DataFrame:
    """The clips with speech, or all of them if none has any."""
    return clips[is_pooled(clips)] if follows_protocol(clips) and is_pooled(clips).any() else clips


def groups_by(clips: pd.DataFrame, names: pd.Series) -> Iterator[Group]:
    """A group for each of a column's `group_names`.

    A group with both classes, such as a source, stands alone. One of fakes, such as a generator, is set against all
    genuine clips. The name that merely marks all genuine clips, such as `real` or `-`, is no group.
    """
    if follows_protocol(clips) and names.name == "condition":
        yield from (Group(name, members) for name, members in comparisons(clips) if name != POOLED)
        return
    pool = pool_of(clips)
    if follows_protocol(clips) and names.name == "codec":  # a codec's genuine `M_rf` is not all that it stands against
        yield from (Group(codec, pool[is_of_codec(pool, codec)]) for codec in codecs_of(pool))
        return
    is_genuine = pool["label"].to_numpy(bool)
    genuine = np.flatnonzero(is_genuine)
    positions = pool.groupby(names.loc[pool.index].array, observed=True).indices
    for name in (name for name in names.cat.categories if name in positions):
        own = positions[name]
        if len(genuine) and not is_genuine[own].any():
            yield Group(name, pool.iloc[np.concatenate([genuine, own])], borrows_genuine=True)
        elif not np.array_equal(own, genuine):
            yield Group(name, pool.iloc[own])


def group_names(cells: pd.Series) -> pd.Series:
    """Each clip's group, as categories in the order that people expect. Many different measurements become ranges."""
    try:
        codes, values = pd.factorize(cells.mask(cells == ""))
    except (TypeError, NotImplementedError) as error:
        raise SascfError(f"The column {cells.name} holds lists or records. Name one of text or numbers.") from error
    numbers = pd.to_numeric(np.array(values, object), errors="coerce").astype(float)
    are_numbers = bool(np.isfinite(numbers).all())
    if are_numbers and len(values) > _MOST_MEASUREMENTS and (cells.name == "snr_db" or (numbers % 1).any()):
        names = _ranges(numbers)
    else:
        names = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
    if len(set(names)) > MOST_GROUPS:
        raise SascfError(
            f"The column {cells.name} has {len(names):,} different values, and the limit is {MOST_GROUPS:,} groups. "
            "Name another with --by."
        )
    in_order = [names[place] for place in np.argsort(numbers)] if are_numbers else sorted(names, key=natural_order)
    categories = pd.Index([*in_order, EMPTY]).unique()
    category_of_value = categories.get_indexer([*names, EMPTY])  # an empty cell has the code -1, and so the last
    return pd.Series(pd.Categorical.from_codes(category_of_value[codes], categories), cells.index, name=cells.name)


def natural_order(name: str) -> list[tuple[str, float]]:
    """`E@6` comes before `E@12`."""
    return [(text.lower(), float(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def _ranges(numbers: Floats) -> list[str]:
    """Each number's range, such as `5 to 10`. A range holds its lower end, and the last also its upper one."""
    least_width = np.ptp(numbers) / _MOST_RANGES or 1
    power = 10 ** math.floor(math.log10(least_width))
    width = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_width)
    in_widths = np.round(numbers / width, 9)
    starts = np.minimum(np.floor(in_widths), np.ceil(in_widths.max()) - 1)
    return [f"{start * width:z.10g} to {(start + 1) * width:z.10g}" for start in starts.tolist()]
