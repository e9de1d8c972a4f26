"""Choosing and weighing the rows of a table of clips, which has `label`, `condition` and `codec`."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.evaluation.metrics import ErrorCurve, Flags, Floats, chance_eer_error, equal_weights, has_both_classes

POOLED = "pooled"
WITHOUT_SPEECH = ("env_fake",)


def is_reference(clips: pd.DataFrame) -> Flags:
    """Untouched genuine audio: `M_rr`, or the real rows of `rvc`."""
    return ((clips["label"] == 1) & (clips["codec"] == REAL)).to_numpy()


def is_pooled(clips: pd.DataFrame) -> Flags:
    return ~clips["condition"].isin(WITHOUT_SPEECH).to_numpy()


def is_of_codec(clips: pd.DataFrame, codec: str) -> Flags:
    """One codec's clips, and those that met none."""
    return clips["codec"].isin([codec, REAL]).to_numpy()


def weights_of(clips: pd.DataFrame) -> Floats:
    return equal_weights(clips["label"], pd.factorize(clips["condition"])[0])


def curve_of(clips: pd.DataFrame) -> ErrorCurve:
    """Of clips that also have a `score`."""
    return ErrorCurve(clips["score"], clips["label"], weights_of(clips))


def seems_reversed(clips: pd.DataFrame) -> bool:
    """Whether fakes score higher than genuine clips by more than luck would explain."""
    pool = clips[is_pooled(clips)]
    if not has_both_classes(pool["label"]):
        return False
    genuine = int(pool["label"].sum())
    margin = min(2 * chance_eer_error(genuine, len(pool) - genuine), 0.25)
    return bool(curve_of(pool).eer() > 0.5 + margin)


def conditions_of(clips: pd.DataFrame) -> list[str]:
    present = set(clips["condition"])
    return [name for name in CONDITIONS if name in present] + sorted(present - set(CONDITIONS))


def codecs_of(clips: pd.DataFrame) -> list[str]:
    return sorted(set(clips["codec"]) - {REAL})


def comparisons(clips: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The pool, then each spoof condition beside the reference, and each genuine condition alone."""
    pool = clips[is_pooled(clips)]
    if has_both_classes(pool["label"]):
        yield POOLED, pool
    reference = is_reference(clips)
    for condition in conditions_of(clips):
        members = (clips["condition"] == condition).to_numpy()
        all_genuine = clips["label"][members].all()
        yield condition, clips[members if all_genuine else members | reference]
