"""Clip-level metrics by condition, codec and scene, for any detector's scores."""

from collections.abc import Iterable, Sequence

import pandas as pd

from sascf.evaluation.clips import (
    codecs_of,
    comparisons,
    conditions_of,
    curve_of,
    is_of_codec,
    is_pooled,
    is_untouched,
    missing_references,
)
from sascf.evaluation.figures import THRESHOLD, Bootstrap, Figures
from sascf.evaluation.groups import group_names
from sascf.evaluation.metrics import has_both_classes
from sascf.storage.records import Record

CURVE_POINTS = 200


class ConditionRow(Figures):
    condition: str


class CodecRow(Figures):
    codec: str
    condition: str


class SceneRow(Figures):
    scene: str


class SnrRow(Figures):
    snr_db: str  # a value, or a range such as "0 to 5"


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
    """One detector's tables, from clips with `score`, `label`, `condition`, `codec` and `scene`."""

    def __init__(
        self, clips: pd.DataFrame, resamples: int, seed: int, *, resample: Sequence[str] | None = None
    ) -> None:
        self._clips = clips
        self._bootstrap = Bootstrap(clips, resamples, seed, by=resample)
        self.speakers = self._bootstrap.speakers

    def caveats(self) -> list[str]:
        scenes_have_intervals = all(self._bootstrap.has_enough(members) for _, members in self._scenes())
        return self._bootstrap.caveats(every_row_has_enough=scenes_have_intervals) + missing_references(self._clips)

    def by_condition(self) -> list[ConditionRow]:
        return [
            ConditionRow(condition=condition, **self._bootstrap.figures(members).model_dump())
            for condition, members in comparisons(self._clips)
        ]

    def by_codec(self, *, intervals: bool = True) -> list[CodecRow]:
        rows = []
        for codec in codecs_of(self._clips):
            for condition, members in comparisons(self._clips[is_of_codec(self._clips, codec)]):
                if not is_untouched(members).all():  # those alone are the same for every codec
                    figures = self._bootstrap.figures(members, intervals=intervals)
                    rows.append(CodecRow(codec=codec, condition=condition, **figures.model_dump()))
        return rows

    def of_codec(self, codec: str) -> Figures | None:
        """The pooled figures of one codec's clips beside the untouched ones, if those hold both classes."""
        members = self._clips[is_of_codec(self._clips, codec) & is_pooled(self._clips)]
        return self._bootstrap.figures(members) if has_both_classes(members["label"]) else None

    def by_scene(self) -> list[SceneRow]:
        return [
            SceneRow(scene=scene, **self._bootstrap.figures(members).model_dump()) for scene, members in self._scenes()
        ]

    def _scenes(self) -> Iterable[tuple[str, pd.DataFrame]]:
        return self._clips[is_pooled(self._clips) & (self._clips["scene"] != "")].groupby("scene")

    def by_snr(self) -> list[SnrRow]:
        """Of the pooled clips that were mixed."""
        if "snr_db" not in self._clips:
            return []
        mixed = self._clips[is_pooled(self._clips) & self._clips["snr_db"].notna()]
        return [
            SnrRow(snr_db=name, **self._bootstrap.figures(members).model_dump())
            for name, members in mixed.groupby(group_names(mixed["snr_db"]).array, observed=True)
        ]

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
                    for n in curve.thinned(CURVE_POINTS)
                ]
        return points
