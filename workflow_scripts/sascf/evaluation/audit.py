"""The shortcut audit: how well each trivial cue alone tells a condition from untouched audio."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sascf.evaluation.clips import WITHOUT_SPEECH, codecs_of, conditions_of, is_reference
from sascf.evaluation.metrics import eer
from sascf.features.cues import CUES
from sascf.storage.records import Record

_LEAST_GAIN = 0.1  # below an EER of 0.5
_STANDARD_ERRORS = 3


class AuditRow(Record):
    condition: str
    codec: str
    cue: str
    eer: float
    coded_is: str  # whether the cue is "lower" or "higher" in the coded clips; empty if neither
    flagged: bool
    clips: int


def audit(clips: pd.DataFrame) -> list[AuditRow]:
    """A row per condition, codec and cue, from clips that have a `cue_<name>` column for each cue.

    A cue is flagged when it beats chance by more than luck would. `env_fake` never is: it has no speech and keeps its
    own level, by design.
    """
    reference = is_reference(clips)
    untouched = clips[reference]
    if untouched.empty:
        return []
    rows: list[AuditRow] = []
    for condition in conditions_of(clips):
        coded = clips[(clips["condition"] == condition) & ~reference]
        for codec in codecs_of(coded):
            rows += _compare(untouched, coded[coded["codec"] == codec], condition, codec)
    return rows


def _compare(untouched: pd.DataFrame, coded: pd.DataFrame, condition: str, codec: str) -> Iterator[AuditRow]:
    is_untouched = np.repeat([True, False], [len(untouched), len(coded)])
    standard_error = 0.25 * math.sqrt(1 / len(untouched) + 1 / len(coded))  # of an EER at chance
    limit = 0.5 - max(_LEAST_GAIN, _STANDARD_ERRORS * standard_error)
    for cue in CUES:
        values = np.concatenate([untouched[f"cue_{cue}"], coded[f"cue_{cue}"]])
        eers = {"lower": eer(values, is_untouched), "higher": eer(-values, is_untouched)}
        direction = min(eers, key=eers.__getitem__)
        yield AuditRow(
            condition=condition,
            codec=codec,
            cue=cue,
            eer=eers[direction],
            coded_is="" if eers["lower"] == eers["higher"] else direction,
            flagged=condition not in WITHOUT_SPEECH and eers[direction] < limit,
            clips=len(values),
        )
