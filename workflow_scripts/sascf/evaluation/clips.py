"""Choosing and weighing the rows of a table of clips, which has `label`, `condition` and `codec`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, REAL, WITHOUT_SPEECH, reference_of
from sascf.evaluation.metrics import ErrorCurve, Flags, Floats, chance_eer_error, equal_weights, has_both_classes
from sascf.seeding import grouped

POOLED = "pooled"


def is_untouched(clips: pd.DataFrame) -> Flags:
    """Genuine audio that met no codec, of whichever condition."""
    return ((clips["label"] == 1) & (clips["codec"] == REAL)).to_numpy()


def is_reference_of(clips: pd.DataFrame, condition: str) -> Flags:
    """The genuine clips that this condition's fakes are scored against. There may be none."""
    reference = reference_of(condition, conditions_of(clips))
    return ((clips["label"] == 1) & (clips["condition"] == reference)).to_numpy()


def is_pooled(clips: pd.DataFrame) -> Flags:
    return ~clips["condition"].isin(WITHOUT_SPEECH).to_numpy()


def is_of_codec(clips: pd.DataFrame, codec: str) -> Flags:
    """One codec's clips, and those that met none."""
    return clips["codec"].isin([codec, REAL]).to_numpy()


def weights_of(clips: pd.DataFrame) -> Floats:
    """The classes weigh the same, and so do a class's conditions. Without that column, its clips do."""
    conditions = pd.factorize(clips["condition"])[0] if "condition" in clips else np.zeros(len(clips))
    return equal_weights(clips["label"], conditions)


def curve_of(clips: pd.DataFrame) -> ErrorCurve:
    """Of clips that also have a `score`."""
    return ErrorCurve(clips["score"], clips["label"], weights_of(clips))


def seems_reversed(clips: pd.DataFrame) -> bool:
    """Whether fakes score higher than genuine clips by more than luck would explain."""
    if not has_both_classes(clips["label"]):
        return False
    genuine = int(clips["label"].sum())
    margin = min(2 * chance_eer_error(genuine, len(clips) - genuine), 0.25)
    return bool(curve_of(clips).eer() > 0.5 + margin)


def conditions_of(clips: pd.DataFrame) -> list[str]:
    present = set(clips["condition"].unique())
    return [name for name in CONDITIONS if name in present] + sorted(present - set(CONDITIONS))


def codecs_of(clips: pd.DataFrame) -> list[str]:
    return sorted(set(clips["codec"].unique()) - {REAL})


def comparisons(clips: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The pool, then each spoof condition beside its reference, and each genuine condition alone."""
    pool = clips[is_pooled(clips)]
    if has_both_classes(pool["label"]):
        yield POOLED, pool
    for condition in conditions_of(clips):
        members = (clips["condition"] == condition).to_numpy()
        all_genuine = clips["label"][members].all()
        yield condition, clips[members if all_genuine else members | is_reference_of(clips, condition)]


def missing_references(clips: pd.DataFrame) -> list[str]:
    """A sentence for each reference that some spoof condition needs, and that the clips lack."""
    built = conditions_of(clips)
    lacking = grouped(
        (" or ".join(CONDITIONS[name].references), name)
        for name in built
        if name in CONDITIONS and CONDITIONS[name].references and reference_of(name, built) is None
    )
    return [
        f"Without {references}, there are error rates at the threshold but no EER for {', '.join(names)}."
        for references, names in lacking.items()
    ]
