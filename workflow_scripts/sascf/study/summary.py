"""`summary.json`: all that a study found, for the report."""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from sascf.evaluation.audit import AuditRow
from sascf.evaluation.breakdown import CodecRow, ConditionRow, ConfusionRow, CurvePoint, SceneRow, SnrRow
from sascf.evaluation.clips import POOLED
from sascf.evaluation.figures import Figures
from sascf.evaluation.formatting import eer_text, percent
from sascf.evaluation.metrics import BlockMetrics
from sascf.features.sets import FEATURE_SETS
from sascf.storage.records import Record
from sascf.study.attribution import Attribution
from sascf.study.files import AUDIO
from sascf.study.folds import FoldKind
from sascf.study.holding import Exposure
from sascf.study.structure import Component, Correlation, Point
from sascf.study.trials import Trial
from sascf.study.validation import CrossValidated


class LeaderboardRow(CrossValidated):
    model: str
    features: str
    ms_per_block: float
    folds: int
    parameters: str  # as JSON

    @classmethod
    def of(cls, trial: Trial) -> LeaderboardRow:
        shared = trial.model_dump(include=set(cls.columns()) - {"parameters"})
        return cls(**shared, parameters=json.dumps(trial.parameters))


class FoldingNote(Record):
    kind: FoldKind
    description: str
    count: int


class MatrixCell(Record):
    """The clip EER on one codec after training on another alone."""

    trained_on: str
    tested_on: str
    eer: float


class HoldOutRow(Figures):
    """One detector's pooled figures on one codec's test clips, which stand beside the untouched ones."""

    codec: str
    exposure: Exposure
    model: str
    features: str
    best: bool  # whether cross-validation, on the codecs that it saw, ranked this detector first


class Rotation(Record):
    """The clip EER with speakers held out as source and as target. Some of them helped to choose the model."""

    description: str
    folds: int
    eer: float | None
    eer_low: float | None
    eer_high: float | None


class Finalist(Record):
    """The best model of one feature set: on the test split, and under looser and stricter folds."""

    model: str
    features: str
    conditions: list[ConditionRow]
    own_folds: BlockMetrics
    test_blocks: BlockMetrics | None
    shuffled_folds: CrossValidated | None = None
    rotation: Rotation | None = None
    unheard: Figures | None = None  # of conversions: the test clips whose source and target voice both chose nothing

    @property
    def name(self) -> str:
        """As it reads in a sentence."""
        if self.features == AUDIO:
            return "the neural detector"
        known = FEATURE_SETS.get(self.features)
        return f"{self.model.replace('_', ' ')} on {known.title if known else 'the table'}"


class Summary(Record):
    """The tables of the test split are those of the best detector."""

    format: Literal[1] = 1
    trained_on: str
    for_real_use: bool
    folding: FoldingNote
    leaderboard: list[LeaderboardRow]
    correlation: list[Correlation]
    pca: list[Component]
    pca_points: list[Point]
    audit: list[AuditRow]
    codec_matrix: list[MatrixCell]
    finalists: list[Finalist]  # the best first
    conditions: list[ConditionRow]
    codecs: list[CodecRow]
    scenes: list[SceneRow]
    confusion: list[ConfusionRow]
    curves: list[CurvePoint]
    notes: list[str]
    test_speakers: int
    unscored_test_clips: int | None = None  # sascf 0.1.0 did not count them
    snrs: list[SnrRow] = Field(default_factory=list)
    hold_out: list[HoldOutRow] = Field(default_factory=list)
    attribution: list[Attribution] = Field(default_factory=list)

    @property
    def best(self) -> Finalist:
        return self.finalists[0]

    @property
    def has_several_conditions(self) -> bool:
        return sum(row.condition != POOLED for row in self.conditions) > 1

    def headline(self) -> str:
        """For a terminal."""
        rates = ", ".join(f"{row.condition} {eer_text(row)}" for row in self.conditions if row.eer is not None)
        if self.best.unheard:
            rates = f"{eer_text(self.best.unheard)} where source and voice were both unheard. On all its clips: {rates}"
        lines = [f"the best model is {self.best.name}. Test EER: {rates}."]
        if held_out := [row for row in self.hold_out if row.best and row.exposure is not Exposure.SEEN]:
            lines.append(f"EER when held out: {', '.join(f'{row.codec} {eer_text(row)}' for row in held_out)}.")
        lines += [f"{each.title}: {percent(each.accuracy)} right." for each in self.attribution]
        return "\n".join([*lines, " ".join(self.notes)])


def row_of(condition: str, rows: Sequence[ConditionRow]) -> ConditionRow | None:
    return next((row for row in rows if row.condition == condition), None)
