"""The shortcut audit: how well each trivial cue alone tells a condition from untouched audio."""

from collections.abc import Collection, Iterator
from statistics import NormalDist

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, WITHOUT_SPEECH, reference_of
from sascf.evaluation.clips import codecs_of, conditions_of, is_untouched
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

    A cue is flagged when it beats chance by more than luck would. None is for `env_fake` against `M_rr`, which has
    speech and another level by design.
    """
    built = conditions_of(clips)
    coded = clips[~is_untouched(clips)]
    groups = [
        (condition, codec)
        for condition in conditions_of(coded)
        if _untouched_version(condition, built)
        for codec in codecs_of(coded[coded["condition"] == condition])
    ]
    tests = 2 * len(CUES) * max(len(groups), 1)  # a cue may be lower or higher
    standard_errors = NormalDist().inv_cdf(1 - _FALSE_FLAG_CHANCE / tests)  # Bonferroni's correction
    rows: list[AuditRow] = []
    for condition, codec in groups:
        reference = _untouched_version(condition, built)
        untouched = clips[is_untouched(clips) & (clips["condition"] == reference)]
        if untouched.empty:
            continue
        members = coded[(coded["condition"] == condition) & (coded["codec"] == codec)]
        comparable = (condition in WITHOUT_SPEECH) == (reference in WITHOUT_SPEECH)
        limit = 0.5 - standard_errors * chance_eer_error(len(untouched), len(members)) if comparable else 0
        rows += _compare(untouched, members, condition=condition, codec=codec, limit=limit)
    return rows


def _untouched_version(condition: str, built: Collection[str]) -> str | None:
    """`M_rf` is genuine and so has no reference, but a cue must not tell it from `M_rr` either."""
    is_mixed = condition in CONDITIONS and CONDITIONS[condition].is_mixed
    return reference_of("M_ff" if is_mixed else condition, built)


def _compare(
    untouched: pd.DataFrame, coded: pd.DataFrame, *, condition: str, codec: str, limit: float
) -> Iterator[AuditRow]:
    labels = np.repeat([True, False], [len(untouched), len(coded)])
    for cue in CUES:
        values = np.concatenate([untouched[f"cue_{cue}"], coded[f"cue_{cue}"]])
        eers = {"lower": eer(values, labels), "higher": eer(-values, labels)}
        direction = min(eers, key=eers.__getitem__)
        yield AuditRow(
            condition=condition,
            codec=codec,
            cue=cue,
            eer=eers[direction],
            coded_is="" if eers["lower"] == eers["higher"] else direction,
            flagged=eers[direction] < limit,
            clips=len(values),
        )
