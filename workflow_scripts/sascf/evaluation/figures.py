"""The metrics of a group of scored clips, with their confidence intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.evaluation.clips import weights_of
from sascf.evaluation.metrics import (
    BAYES_THRESHOLD,
    FIELD_METRICS,
    ErrorCurve,
    Flags,
    Floats,
    Indices,
    has_both_classes,
)
from sascf.evaluation.resampling import Resampling
from sascf.storage.records import Record

THRESHOLD = 0.0  # of a log-likelihood ratio: equal priors and costs
FEWEST_SPEAKERS = 5  # for a confidence interval, or as many of whatever is resampled in their place
FIGURES = (*FIELD_METRICS, "false_alarm_rate", "miss_rate")
_PLURALS = {"speaker": "speakers", "location": "locations", "target": "target voices"}
_RESAMPLED_SCORES = 2000  # more different ones are merged with their neighbours, for the intervals alone


class Figures(Record):
    """A figure is None where it needs a class that the clips lack. `_low` and `_high` end its 95 % interval."""

    genuine: int
    spoof: int
    eer: float | None = None
    min_dcf: float | None = None
    act_dcf: float | None = None
    cllr: float | None = None
    false_alarm_rate: float | None = None
    miss_rate: float | None = None
    eer_low: float | None = None
    eer_high: float | None = None
    min_dcf_low: float | None = None
    min_dcf_high: float | None = None
    act_dcf_low: float | None = None
    act_dcf_high: float | None = None
    cllr_low: float | None = None
    cllr_high: float | None = None
    false_alarm_rate_low: float | None = None
    false_alarm_rate_high: float | None = None
    miss_rate_low: float | None = None
    miss_rate_high: float | None = None


class Measurement(NamedTuple):
    figures: Figures
    resampled: dict[str, Floats]  # each figure in every resample; empty where there is no interval

    def minus(self, other: Measurement) -> Figures:
        """The differences from another system on the same clips. The intervals are paired: both met the same draws."""
        own, theirs = self.figures.model_dump(), other.figures.model_dump()
        differences = {name: own[name] - theirs[name] for name in FIGURES if own[name] is not None}
        ends = _intervals({name: values - other.resampled[name] for name, values in self.resampled.items()})
        return Figures(genuine=self.figures.genuine, spoof=self.figures.spoof, **differences, **ends)


class Bootstrap:
    """Measures any part of some clips, which have `score` and `label`, always on the same draws.

    `by` names the columns to resample. By default they are `speaker`, `location` and `target`, as far as the clips
    have them, and else the clips themselves.
    """

    def __init__(self, clips: pd.DataFrame, resamples: int, seed: int, *, by: Sequence[str] | None = None) -> None:
        self._resampling = Resampling(clips, resamples, seed, by)
        self.speakers = self._resampling.counts.get("speaker", 0)
        self.draws_clips_alone = not self._resampling.counts and self._resampling.lone_clips >= FEWEST_SPEAKERS

    def figures(self, clips: pd.DataFrame, *, intervals: bool = True) -> Figures:
        return self.measure(clips, intervals=intervals).figures

    def measure(self, clips: pd.DataFrame, *, intervals: bool = True) -> Measurement:
        scores, labels, weights = clips["score"].to_numpy(float), clips["label"].to_numpy(bool), weights_of(clips)
        measured = {name: float(value) for name, value in _measure(scores, labels, weights).items()}
        resampled = {}
        if intervals and self.has_enough(clips):
            bins = _binned(scores, labels, weights)
            with np.errstate(invalid="ignore"):  # a draw can miss a class, and then gives NaN
                drawn_weights = self._resampling.drawn_sums(clips, weights, bins.of_clip)
                parts = [_measure(bins.scores, bins.labels, part) for part in drawn_weights]
            resampled = {name: np.concatenate([part[name] for part in parts]) for name in measured}
        counts = {"genuine": int(labels.sum()), "spoof": int((~labels).sum())}
        return Measurement(Figures.model_validate(counts | measured | _intervals(resampled)), resampled)

    def has_enough(self, clips: pd.DataFrame) -> bool:
        """For an interval. Resampling one speaker gives the same figure each time, which would look like certainty."""
        labels = clips["label"].to_numpy(bool)
        classes = [members for members in (labels, ~labels) if members.any()]
        units = self._resampling.first_units(clips)
        return all(len(pd.unique(units[members])) >= FEWEST_SPEAKERS for members in classes)

    def caveats(self, *, every_row_has_enough: bool = True) -> list[str]:
        """What the intervals resample, and why any are missing or too narrow."""
        counts = {_PLURALS.get(column, f"values of {column}"): n for column, n in self._resampling.counts.items()}
        if self._resampling.lone_clips:
            counts["other clips" if counts else "clips"] = self._resampling.lone_clips
        first, first_count = next(iter(counts.items()), ("clips", 0))
        if first_count < FEWEST_SPEAKERS and self._resampling.lone_clips < FEWEST_SPEAKERS:
            return [
                f"There are no confidence intervals: resampling needs {FEWEST_SPEAKERS} {first}, "
                f"and the scored clips have {first_count}."
            ]
        notes = [f"The 95 % intervals resample {' and '.join(f'{count:,} {name}' for name, count in counts.items())}."]
        if not every_row_has_enough:
            notes.append(f"A row with fewer than {FEWEST_SPEAKERS} {first} in a class has no confidence interval.")
        if self._resampling.counts.get("target", FEWEST_SPEAKERS) < FEWEST_SPEAKERS:
            notes.append(f"With under {FEWEST_SPEAKERS} target voices, the intervals hold for these voices only.")
        return notes


class _Bins(NamedTuple):
    """Clips of one class with equal or neighbouring scores. Resampling those costs little, however many the clips."""

    of_clip: Indices
    scores: Floats
    labels: Flags


def _binned(scores: Floats, labels: Flags, weights: Floats) -> _Bins:
    """No bin straddles a threshold at which a figure is taken."""
    edges = np.array([THRESHOLD])
    if has_both_classes(labels):
        curve = ErrorCurve(scores, labels, weights)
        edges = np.union1d(curve.thresholds[curve.thinned(_RESAMPLED_SCORES)], [THRESHOLD, BAYES_THRESHOLD])
    edges_below = edges.searchsorted(scores, "right")
    _, first_clips, range_of_clip = np.unique(edges_below, return_index=True, return_inverse=True)
    one_score = scores[first_clips]  # averaging only the distances from it leaves a range of equal scores exact
    distances = np.bincount(range_of_clip, scores - one_score[range_of_clip]) / np.bincount(range_of_clip)
    codes, bin_of_clip = np.unique(2 * range_of_clip + labels, return_inverse=True)
    ranges, bin_labels = np.divmod(codes, 2)
    return _Bins(bin_of_clip, (one_score + distances)[ranges], bin_labels.astype(bool))


def _intervals(resampled: dict[str, Floats]) -> dict[str, float]:
    ends = {}
    for name, values in resampled.items():
        ends[f"{name}_low"], ends[f"{name}_high"] = np.nanpercentile(values, [2.5, 97.5]).tolist()
    return ends


def _measure(scores: Floats, labels: Flags, weights: Floats) -> dict[str, Floats]:
    """Those of `FIGURES` that the classes allow. With `[resamples, clips]` weights, each has a value per resample."""
    if not has_both_classes(labels):
        wrong = (scores >= THRESHOLD) != labels
        name = "false_alarm_rate" if labels[0] else "miss_rate"
        return {name: weights @ wrong / weights.sum(axis=-1)}
    curve = ErrorCurve(scores, labels, weights)
    false_alarms, misses = curve.rates_at(THRESHOLD)
    return {**curve.field_metrics(), "false_alarm_rate": false_alarms, "miss_rate": misses}
