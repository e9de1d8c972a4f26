"""The draws of a bootstrap over clips that share speakers, locations or voices."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from sascf.evaluation.metrics import Floats, Indices

DEFAULT_COLUMNS = ("speaker", "location", "target")
_PEOPLE = ("speaker", "target")  # one person can be both, and is drawn once
_MOST_UNITS = 5000  # more are dealt at random into so many bundles, whose sums vary as much as theirs would
_HELD_AT_ONCE = 2_000_000  # resamples times bins, or times combinations of units
_NO_UNIT = -1


class _Urn:
    """Some values, which are its *units*, and how often each is drawn in each resample."""

    def __init__(self, values: pd.Index, resamples: int, random: np.random.Generator) -> None:
        self._values = values
        count = min(len(values), _MOST_UNITS)
        bundles = np.arange(count) if count == len(values) else random.permutation(len(values)) % count
        self.row_of_unit = np.append(bundles, count)  # `_NO_UNIT` gets the last row of draws, which is all ones
        draws = random.multinomial(count, np.full(count, 1 / count), resamples)
        self.draws = np.vstack([draws.T, np.ones(resamples)], dtype=np.float32)

    def units(self, cells: pd.Series | pd.Index) -> Indices:
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        return self._values.get_indexer(values)[codes]


class Resampling:
    """Draws each column's values with replacement, independently of the other columns: Owen's pigeonhole bootstrap.

    A clip then counts as often as the product of its values' draws. An empty cell is not drawn and counts as 1. A
    clip with nothing but empty cells is *lone*: it is drawn itself, by its label in the table's index.
    """

    def __init__(self, clips: pd.DataFrame, resamples: int, seed: int, columns: Sequence[str] | None = None) -> None:
        random = np.random.default_rng(seed)
        present = [name for name in (DEFAULT_COLUMNS if columns is None else columns) if name in clips]
        values = {name: set(clips[name].dropna().unique()) - {""} for name in present}
        self.counts = {name: len(own) for name, own in values.items() if own}
        self._resamples = resamples
        self._urns: dict[str, _Urn] = {}
        for name in self.counts:
            if name not in self._urns:
                sharing = [other for other in self.counts if other in _PEOPLE] if name in _PEOPLE else [name]
                units = pd.Index(sorted({value for other in sharing for value in values[other]}, key=str))
                self._urns |= dict.fromkeys(sharing, _Urn(units, resamples, random))
        is_lone = (self._units_in_columns(clips) == _NO_UNIT).all(axis=0)
        self.lone_clips = int(is_lone.sum())
        self._lone = _Urn(clips.index[is_lone].unique(), resamples, random) if self.lone_clips else None

    def first_units(self, clips: pd.DataFrame) -> Indices:
        """A number for each clip's value in the first column where it has one, such as its speaker."""
        units = self._units(clips)
        first_column = (units != _NO_UNIT).argmax(axis=0)
        return units[first_column, np.arange(len(clips))] * len(units) + first_column

    def drawn_sums(self, clips: pd.DataFrame, weights: Floats, bins: Indices) -> Iterator[Floats]:
        """The weights of each bin's clips, each taken as often as it was drawn: `[resamples, bins]`, in parts."""
        urns = [*self._urns.values(), *([self._lone] if self._lone else [])]
        rows = np.array([urn.row_of_unit[units] for urn, units in zip(urns, self._units(clips), strict=True)])
        # Clips that share all their units are drawn together, so each such combination is worked out once.
        combination_of_clip = pd.DataFrame(rows.T).groupby(list(range(len(urns)))).ngroup().to_numpy()
        _, examples = np.unique(combination_of_clip, return_index=True)
        combinations = rows[:, examples]
        totals = sparse.csr_array((weights, (bins, combination_of_clip)))
        step = max(_HELD_AT_ONCE // max(totals.shape), 1)
        for start in range(0, self._resamples, step):
            draws = (urn.draws[own, start : start + step] for urn, own in zip(urns, combinations, strict=True))
            yield (totals @ math.prod(draws)).T

    def _units_in_columns(self, clips: pd.DataFrame) -> Indices:
        units = [urn.units(clips[name]) for name, urn in self._urns.items()]
        return np.array(units, np.int64).reshape(len(units), len(clips))

    def _units(self, clips: pd.DataFrame) -> Indices:
        """`[urns, clips]`, with the lone clips' own numbers last if there are any."""
        units = self._units_in_columns(clips)
        return np.vstack([units, self._lone.units(clips.index)]) if self._lone else units
