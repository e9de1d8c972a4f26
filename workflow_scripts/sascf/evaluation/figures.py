"""The metrics of a group of scored clips, with their confidence intervals."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from sascf.evaluation.clips import weights_of
from sascf.evaluation.metrics import FIELD_METRICS, ErrorCurve, Flags, Floats, Indices, has_both_classes
from sascf.storage.records import Record

THRESHOLD = 0.0  # of a log-likelihood ratio: equal priors and costs
FEWEST_SPEAKERS = 5  # for a confidence interval
FIGURES = (*FIELD_METRICS, "false_alarm_rate", "miss_rate")
_RESAMPLED_CELLS = 2_000_000  # resamples times clips held at once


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


class Bootstrap:
    """Resamples the speakers and the locations of some clips, each with replacement and independently of the other.

    Every group of those clips is measured on the same draws.
    """

    def __init__(self, clips: pd.DataFrame, resamples: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.speakers = count_speakers(clips)
        self._resamples = resamples
        self._speakers = pd.Index(sorted(set(clips["speaker"])))
        self._locations = pd.Index(sorted(set(clips["location"])))
        self._speaker_draws = _times_drawn(len(self._speakers), resamples, random)
        self._location_draws = _times_drawn(len(self._locations), resamples, random)

    def figures(self, clips: pd.DataFrame) -> Figures:
        labels = clips["label"].to_numpy(bool)
        measured = _measure(clips["score"].to_numpy(), labels, weights_of(clips))
        figures = {name: float(value) for name, value in measured.items()}
        if has_enough_speakers(clips):
            figures |= self._intervals(clips)
        return Figures(genuine=int(labels.sum()), spoof=int((~labels).sum()), **figures)

    def _intervals(self, clips: pd.DataFrame) -> dict[str, float]:
        scores, labels, weights = clips["score"].to_numpy(), clips["label"].to_numpy(bool), weights_of(clips)
        speakers = self._speakers.get_indexer(clips["speaker"])
        locations = self._locations.get_indexer(clips["location"])
        step = max(_RESAMPLED_CELLS // len(clips), 1)
        parts, ends = [], {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a draw can miss a class: it is NaN
            for start in range(0, self._resamples, step):
                draws = slice(start, start + step)
                drawn_weights = weights * self._speaker_draws[draws, speakers] * self._location_draws[draws, locations]
                parts.append(_measure(scores, labels, drawn_weights))
            for name in parts[0]:
                values = np.concatenate([part[name] for part in parts])
                ends[f"{name}_low"], ends[f"{name}_high"] = np.nanpercentile(values, [2.5, 97.5]).tolist()
        return ends


def count_speakers(clips: pd.DataFrame) -> int:
    return len(set(clips["speaker"].unique()) - {""})


def has_enough_speakers(clips: pd.DataFrame) -> bool:
    """For an interval. Resampling one speaker gives the same figure every time, which would look like certainty."""
    return all(
        count_speakers(members) >= FEWEST_SPEAKERS
        for _, members in clips[["speaker"]].groupby(clips["label"].to_numpy())
    )


def _times_drawn(count: int, resamples: int, random: np.random.Generator) -> Indices:
    """`[resamples, count]`: how often each of `count` things comes up in as many draws."""
    return random.multinomial(count, np.full(count, 1 / count), resamples)


def _measure(scores: Floats, labels: Flags, weights: Floats) -> dict[str, Floats]:
    """Those of `FIGURES` that the classes allow. With `[resamples, clips]` weights, each has a value per resample."""
    if not has_both_classes(labels):
        wrong = (scores >= THRESHOLD) != labels
        name = "false_alarm_rate" if labels[0] else "miss_rate"
        return {name: weights @ wrong / weights.sum(axis=-1)}
    curve = ErrorCurve(scores, labels, weights)
    false_alarms, misses = curve.rates_at(THRESHOLD)
    return {**curve.field_metrics(), "false_alarm_rate": false_alarms, "miss_rate": misses}
