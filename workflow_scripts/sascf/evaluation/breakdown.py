"""Clip-level metrics by condition, codec and scene, for any detector's scores."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.evaluation.metrics import FIELD_METRICS, ErrorCurve, Flags, Floats, equal_weights, has_both_classes

POOLED = "pooled"
THRESHOLD = 0.0  # of a log-likelihood ratio: equal priors and costs
FEWEST_SPEAKERS = 5  # for a confidence interval
FIGURES = (*FIELD_METRICS, "false_alarm_rate", "miss_rate")
_CURVE_POINTS = 200
_RESAMPLED_CELLS = 2_000_000  # resamples times clips held at once

Row = dict[str, Any]


def is_reference(clips: pd.DataFrame) -> Flags:
    """Untouched genuine audio: `M_rr`, or the real rows of `rvc`."""
    return ((clips["label"] == 1) & (clips["codec"] == REAL)).to_numpy()


def is_pooled(clips: pd.DataFrame) -> Flags:
    return (clips["condition"] != "env_fake").to_numpy()


def weights_of(clips: pd.DataFrame) -> Floats:
    return equal_weights(clips["label"], pd.factorize(clips["condition"])[0])


def curve_of(clips: pd.DataFrame) -> ErrorCurve:
    return ErrorCurve(clips["score"], clips["label"], weights_of(clips))


def conditions_of(clips: pd.DataFrame) -> list[str]:
    present = set(clips["condition"])
    return [name for name in CONDITIONS if name in present] + sorted(present - set(CONDITIONS))


def codecs_of(clips: pd.DataFrame) -> list[str]:
    return sorted(set(clips["codec"]) - {REAL})


def comparisons(clips: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The pool, then each spoof condition beside the reference, and each genuine condition alone."""
    if has_both_classes(clips["label"][is_pooled(clips)]):
        yield POOLED, clips[is_pooled(clips)]
    reference = is_reference(clips)
    for condition in conditions_of(clips):
        members = (clips["condition"] == condition).to_numpy()
        yield condition, clips[members if clips["label"][members].all() else members | reference]


class Breakdown:
    """The tables of one detector on clips with `score`, `label`, `condition`, `codec`, `scene`, `speaker`, `location`.

    Confidence intervals resample speakers and locations, each with replacement and independently of the other.
    """

    def __init__(self, clips: pd.DataFrame, resamples: int, seed: int) -> None:
        groups = {name: pd.factorize(clips[name], sort=True) for name in ("speaker", "location")}
        self.clips = clips.assign(**{name: numbers for name, (numbers, _) in groups.items()})
        self.speakers = len(set(clips["speaker"]) - {""})
        random = np.random.default_rng(seed)
        self._draws = {
            name: random.multinomial(len(names), np.full(len(names), 1 / len(names)), resamples)
            for name, (_, names) in groups.items()
        }

    def caveats(self) -> list[str]:
        notes = []
        if self.speakers < FEWEST_SPEAKERS:
            notes.append(
                f"There are no confidence intervals: resampling needs {FEWEST_SPEAKERS} speakers, "
                f"and the scored clips have {self.speakers}."
            )
        if not is_reference(self.clips).any():
            notes.append("M_rr is absent, so the single conditions have error rates at the threshold but no EER.")
        return notes

    def tables(self) -> dict[str, list[Row]]:
        clips = self.clips
        by_codec = [
            {"codec": codec, "condition": condition, **self.figures(members)}
            for codec in codecs_of(clips)
            for condition, members in comparisons(clips[clips["codec"].isin([codec, REAL])])
            if condition != "M_rr"
        ]
        by_scene = [
            {"scene": scene, **self.figures(members)}
            for scene, members in clips[is_pooled(clips) & (clips["scene"] != "")].groupby("scene")
        ]
        by_condition = [{"condition": name, **self.figures(members)} for name, members in comparisons(clips)]
        return {
            "conditions": by_condition,
            "codecs": by_codec,
            "scenes": by_scene,
            "confusion": confusion(clips),
            "curves": curves(clips),
        }

    def figures(self, clips: pd.DataFrame) -> Row:
        scores, labels, weights = clips["score"].to_numpy(), clips["label"].to_numpy(bool), weights_of(clips)
        row: Row = {"genuine": int(labels.sum()), "spoof": int((~labels).sum())}
        row |= dict.fromkeys(f"{name}{end}" for ends in ([""], ["_low", "_high"]) for name in FIGURES for end in ends)
        row |= {name: float(value) for name, value in _figures(scores, labels, weights).items()}
        if self.speakers < FEWEST_SPEAKERS:
            return row
        speakers, locations = clips["speaker"].to_numpy(), clips["location"].to_numpy()
        speaker_draws, location_draws = self._draws.values()
        step = max(_RESAMPLED_CELLS // len(clips), 1)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a draw can miss a class: it is NaN
            parts = [
                _figures(scores, labels, weights * speaker_draws[part, speakers] * location_draws[part, locations])
                for part in (slice(start, start + step) for start in range(0, len(speaker_draws), step))
            ]
            for name in parts[0]:
                values = np.concatenate([part[name] for part in parts])
                row[f"{name}_low"], row[f"{name}_high"] = np.nanpercentile(values, [2.5, 97.5]).tolist()
        return row


def _figures(scores: Floats, labels: Flags, weights: Floats) -> dict[str, Floats]:
    if not has_both_classes(labels):
        wrong = (scores >= THRESHOLD) != labels
        return {"false_alarm_rate" if labels[0] else "miss_rate": weights @ wrong / weights.sum(axis=-1)}
    curve = ErrorCurve(scores, labels, weights)
    return dict(zip(FIGURES, [*curve.field_metrics().values(), *curve.rates_at(THRESHOLD)], strict=True))


def confusion(clips: pd.DataFrame) -> list[Row]:
    accepted = (clips["score"] >= THRESHOLD).groupby([clips["condition"], clips["label"]]).agg(["sum", "size"])
    return [
        {"condition": condition, "label": int(label), "called_genuine": passed, "called_fake": count - passed}
        for condition in conditions_of(clips)
        for label, passed, count in accepted.loc[condition].sort_index(ascending=False).itertuples()
    ]


def curves(clips: pd.DataFrame) -> list[Row]:
    """Points of the DET and ROC curves. They are thinned evenly in log odds, which keeps the tails."""
    rows = []
    for condition, members in comparisons(clips):
        if has_both_classes(members["label"]):
            curve = curve_of(members)
            rates = np.clip([curve.false_alarms, 1 - curve.misses], 1e-6, 1 - 1e-6)
            travelled = np.log(rates / (1 - rates)).sum(axis=0)
            points = np.unique(np.searchsorted(travelled, np.linspace(travelled[0], travelled[-1], _CURVE_POINTS)))
            rows += [
                {"condition": condition, "false_alarm_rate": curve.false_alarms[n], "miss_rate": curve.misses[n]}
                for n in (points if len(travelled) > _CURVE_POINTS else range(len(travelled)))
            ]
    return rows
