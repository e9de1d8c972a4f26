"""The shortcut audit: how well each trivial cue alone tells a condition from untouched audio."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
import pandas as pd

from sascf.evaluation.clips import WITHOUT_SPEECH, codecs_of, conditions_of, is_reference
from sascf.evaluation.metrics import chance_eer_error, eer
from sascf.features.cues import CUES
from sascf.storage.records import Record

_FALSE_FLAG_CHANCE = 0.05  # that luck alone flags anything in a whole audit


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
    coded = clips[~reference]
    groups = [
        (condition, codec)
        for condition in conditions_of(coded)
        for codec in codecs_of(coded[coded["condition"] == condition])
    ]
    tests = 2 * len(CUES) * max(len(groups), 1)  # a cue may be lower or higher
    standard_errors = NormalDist().inv_cdf(1 - _FALSE_FLAG_CHANCE / tests)  # Bonferroni's correction
    rows: list[AuditRow] = []
    for condition, codec in groups:
        members = coded[(coded["condition"] == condition) & (coded["codec"] == codec)]
        limit = 0.5 - standard_errors * chance_eer_error(len(untouched), len(members))
        rows += _compare(untouched, members, condition=condition, codec=codec, limit=limit)
    return rows


def _compare(
    untouched: pd.DataFrame, coded: pd.DataFrame, *, condition: str, codec: str, limit: float
) -> Iterator[AuditRow]:
    is_untouched = np.repeat([True, False], [len(untouched), len(coded)])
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
