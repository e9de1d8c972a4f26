"""Clip-level metrics by condition, codec and scene, for any detector's scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sascf.evaluation.clips import codecs_of, comparisons, conditions_of, curve_of, is_of_codec, is_pooled, is_reference
from sascf.evaluation.figures import FEWEST_SPEAKERS, THRESHOLD, Bootstrap, Figures, has_enough_speakers
from sascf.evaluation.metrics import ErrorCurve, has_both_classes
from sascf.storage.records import Record

_CURVE_POINTS = 200


class ConditionRow(Figures):
    condition: str


class CodecRow(Figures):
    codec: str
    condition: str


class SceneRow(Figures):
    scene: str


class ConfusionRow(Record):
    condition: str
    label: int
    called_genuine: int
    called_fake: int


class CurvePoint(Record):
    condition: str
    false_alarm_rate: float
    miss_rate: float


class Breakdown:
    """One detector's tables, from clips with `score`, `label`, `condition`, `codec`, `scene`, `speaker`, `location`."""

    def __init__(self, clips: pd.DataFrame, resamples: int, seed: int) -> None:
        self._clips = clips
        self._bootstrap = Bootstrap(clips, resamples, seed)
        self.speakers = self._bootstrap.speakers

    def caveats(self) -> list[str]:
        notes = []
        if self.speakers < FEWEST_SPEAKERS:
            notes.append(
                f"There are no confidence intervals: resampling needs {FEWEST_SPEAKERS} speakers, "
                f"and the scored clips have {self.speakers}."
            )
        elif not all(has_enough_speakers(members) for _, members in self._scenes()):
            notes.append(f"A row with fewer than {FEWEST_SPEAKERS} speakers in a class has no confidence interval.")
        if not is_reference(self._clips).any():
            notes.append("M_rr is absent, so the single conditions have error rates at the threshold but no EER.")
        return notes

    def by_condition(self) -> list[ConditionRow]:
        return [
            ConditionRow(condition=condition, **self._bootstrap.figures(members).model_dump())
            for condition, members in comparisons(self._clips)
        ]

    def by_codec(self) -> list[CodecRow]:
        rows = []
        for codec in codecs_of(self._clips):
            for condition, members in comparisons(self._clips[is_of_codec(self._clips, codec)]):
                if not is_reference(members).all():  # the reference alone is the same for every codec
                    figures = self._bootstrap.figures(members)
                    rows.append(CodecRow(codec=codec, condition=condition, **figures.model_dump()))
        return rows

    def by_scene(self) -> list[SceneRow]:
        return [
            SceneRow(scene=scene, **self._bootstrap.figures(members).model_dump()) for scene, members in self._scenes()
        ]

    def _scenes(self) -> Iterable[tuple[str, pd.DataFrame]]:
        return self._clips[is_pooled(self._clips) & (self._clips["scene"] != "")].groupby("scene")

    def confusion(self) -> list[ConfusionRow]:
        rows = []
        for condition in conditions_of(self._clips):
            members = self._clips[self._clips["condition"] == condition]
            for label in sorted(set(members["label"]), reverse=True):
                scores = members["score"][members["label"] == label]
                accepted = int((scores >= THRESHOLD).sum())
                rejected = len(scores) - accepted
                rows.append(
                    ConfusionRow(condition=condition, label=label, called_genuine=accepted, called_fake=rejected)
                )
        return rows

    def curves(self) -> list[CurvePoint]:
        """Points of the DET and ROC curves."""
        points = []
        for condition, members in comparisons(self._clips):
            if has_both_classes(members["label"]):
                curve = curve_of(members)
                points += [
                    CurvePoint(condition=condition, false_alarm_rate=curve.false_alarms[n], miss_rate=curve.misses[n])
                    for n in _thinned(curve)
                ]
        return points


def _thinned(curve: ErrorCurve) -> Sequence[int]:
    """The places of points that are evenly spaced in log odds, which keeps the curve's tails."""
    if len(curve.thresholds) <= _CURVE_POINTS:
        return range(len(curve.thresholds))
    rates = np.clip([curve.false_alarms, 1 - curve.misses], 1e-6, 1 - 1e-6)
    travelled = np.log(rates / (1 - rates)).sum(axis=0)
    stops = np.linspace(travelled[0], travelled[-1], _CURVE_POINTS)
    return np.unique(np.searchsorted(travelled, stops)).tolist()
