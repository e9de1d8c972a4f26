"""The shortcut audit: how well each trivial cue alone tells a condition from untouched audio."""

from __future__ import annotations

import math

import pandas as pd

from sascf.evaluation.breakdown import Row, codecs_of, conditions_of, is_reference
from sascf.evaluation.metrics import eer
from sascf.features.cues import CUES

_LEAST_GAIN = 0.1  # below an EER of 0.5
_STANDARD_ERRORS = 3


def audit(clips: pd.DataFrame) -> list[Row]:
    """A row per condition, codec and cue, from clips that have a `cue_<name>` column for each cue.

    A cue is flagged when it beats chance by more than luck would. `env_fake` never is: it has no speech and keeps its
    own level, by design.
    """
    reference = is_reference(clips)
    untouched, rows = clips[reference], []
    if untouched.empty:
        return []
    for condition in conditions_of(clips):
        coded = clips[(clips["condition"] == condition) & ~reference]
        for codec in codecs_of(coded):
            pair = pd.concat([untouched, coded[coded["codec"] == codec]])
            labels = is_reference(pair)
            luck = 0.25 * math.sqrt(1 / len(untouched) + 1 / (len(pair) - len(untouched)))  # an EER's standard error
            for cue in CUES:
                lower, higher = (eer(sign * pair[f"cue_{cue}"].to_numpy(), labels) for sign in (1, -1))
                best = min(lower, higher)
                flagged = condition != "env_fake" and best < 0.5 - max(_LEAST_GAIN, _STANDARD_ERRORS * luck)
                direction = "" if lower == higher else "lower" if lower < higher else "higher"
                rows.append(
                    {
                        "condition": condition,
                        "codec": codec,
                        "cue": cue,
                        "eer": best,
                        "coded_is": direction,
                        "flagged": flagged,
                        "clips": len(pair),
                    }
                )
    return rows
