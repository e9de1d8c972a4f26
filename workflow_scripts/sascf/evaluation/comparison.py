"""One or several systems, measured on the same clips and the same resamples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from sascf.evaluation.breakdown import Breakdown
from sascf.evaluation.clips import POOLED, curve_of, missing_references, seems_reversed
from sascf.evaluation.figures import Bootstrap, Figures
from sascf.evaluation.groups import Group, follows_protocol, groups_by, pool_of
from sascf.evaluation.metrics import ErrorCurve, Floats, has_both_classes
from sascf.evaluation.resampling import DEFAULT_COLUMNS

_PROTOCOL_COLUMNS = ("condition", "codec", "scene")
_MOST_CURVES = 12


@dataclass(frozen=True)
class Result:
    """Of one group of clips."""

    column: str  # empty for the pool
    group: str
    borrows_genuine: bool
    figures: dict[str, Figures]  # by system
    differences: dict[tuple[str, str], Figures]  # each system minus each one before it


class Comparison:
    """`scores` has each system's score for each of `rows`, which are numbered from 0.

    `groupings` are the `group_names` of the columns to divide them by. `resample` names the columns that the
    intervals resample, if not the usual ones.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        scores: Mapping[str, Floats],
        groupings: Sequence[pd.Series] = (),
        *,
        resample: Sequence[str] | None = None,
        resamples: int = 1000,
        seed: int = 0,
    ) -> None:
        self.follows_protocol = follows_protocol(rows)
        if resample and not self.follows_protocol:  # someone else's `condition` must not weigh the clips
            rows = rows.rename(columns={"condition": "'condition'"})
            resample = ["'condition'" if name == "condition" else name for name in resample]
        self._clips = _needed_columns(rows, resample)
        self._scores, self._groupings = scores, groupings
        self._bootstrap = Bootstrap(self._clips, resamples, seed, by=resample)
        self.pooled = self._result("", Group(POOLED, pool_of(self._clips)))
        self.by_column = {
            str(names.name): [self._result(str(names.name), group) for group in groups_by(self._clips, names)]
            for names in groupings
        }
        self.breakdowns = {
            system: Breakdown(self._scored(self._clips, system), resamples, seed, resample=resample)
            for system in (scores if self.follows_protocol else ())
        }

    @property
    def systems(self) -> list[str]:
        return list(self._scores)

    @property
    def results(self) -> list[Result]:
        return [self.pooled, *(result for results in self.by_column.values() for result in results)]

    def _scored(self, clips: pd.DataFrame, system: str) -> pd.DataFrame:
        return clips.assign(score=self._scores[system][clips.index])

    def _result(self, column: str, group: Group) -> Result:
        measured = {system: self._bootstrap.measure(self._scored(group.clips, system)) for system in self._scores}
        return Result(
            column=column,
            group=group.name,
            borrows_genuine=group.borrows_genuine,
            figures={system: measurement.figures for system, measurement in measured.items()},
            differences={
                (late, early): measured[late].minus(measured[early]) for early, late in combinations(measured, 2)
            },
        )

    def curves(self) -> Iterator[tuple[str, ErrorCurve]]:
        """Each system's on the pool. A single system also has one for each group of the first column, if few."""
        pool = pool_of(self._clips)
        first, *others = self.systems
        curves = [(system if others else POOLED, system, pool) for system in self.systems]
        if not others and self._groupings and len(next(iter(self.by_column.values()))) <= _MOST_CURVES:
            curves += [(group.name, first, group.clips) for group in groups_by(self._clips, self._groupings[0])]
        for name, system, clips in curves:
            if has_both_classes(clips["label"]):
                yield name, curve_of(self._scored(clips, system))

    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        figures = [result.figures[self.systems[0]] for result in self.results]
        have_intervals = all(
            each.false_alarm_rate_low is not None or each.miss_rate_low is not None for each in figures
        )
        notes = ["actDCF, Cllr, false alarms and misses take the scores as log-likelihood ratios."]
        notes += self._bootstrap.caveats(every_row_has_enough=have_intervals)
        if self._bootstrap.draws_clips_alone:
            notes.append("Intervals are too narrow if clips share speakers or sources: name that with --resample.")
        if self.follows_protocol:
            notes += missing_references(self._clips)
            if self._clips["condition"].nunique() > 1:
                notes.append("Pooled figures weigh conditions equally, and leave out those without speech.")
        for system in self.systems:
            if seems_reversed(self._scored(pool_of(self._clips), system)):
                notes.append(
                    f"The sign of {system} seems reversed: fakes score higher than genuine clips, and higher must mean "
                    "genuine. If your scores mean fake, negate them. If not, check the labels."
                )
        return notes


def _needed_columns(rows: pd.DataFrame, resample: Sequence[str] | None) -> pd.DataFrame:
    """As categories, which are quick to compare and to copy."""
    names = [name for name in resample or DEFAULT_COLUMNS if name in rows]
    if follows_protocol(rows):
        rows = rows.assign(scene=rows["scene"].fillna("") if "scene" in rows else "")
        names += _PROTOCOL_COLUMNS
    return rows[list(dict.fromkeys(names))].astype("category").assign(label=rows["label"])
