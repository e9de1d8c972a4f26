"""Which rows are genuine. Words say so themselves. Numbers do not, so they are checked against the other columns."""

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, GENUINE, SPOOF
from sascf.errors import SascfError

GENUINE_WORDS = frozenset(("real", "bonafide", "bona-fide", "bona fide", "bona_fide", "genuine"))
FAKE_WORDS = frozenset(("fake", "spoof", "spoofed", "deepfake"))
UNLABELLED = frozenset(("", "-", "?", "n/a", "#n/a", "na", "<na>", "nan", "none", "null", "unknown"))
LABEL_OF_WORD = dict.fromkeys(GENUINE_WORDS, GENUINE) | dict.fromkeys(FAKE_WORDS, SPOOF)

_LABEL_OF_NUMBER = {"1": GENUINE, "0": SPOOF}
_CHECKED_ROWS = 1000


def tidied(words: pd.Series) -> pd.Series:
    """REAL is real, and 1.0 is 1."""
    return words.str.strip().str.lower().str.replace(r"[.,]0+$", "", regex=True)


def read_labels(rows: pd.DataFrame, name: str, genuine: str | None) -> tuple[pd.Series, list[str]]:
    """The `label` column as 1 and 0, and notes for the user. `genuine` is the value that the user named, if any."""
    values = tidied(rows["label"].astype("string").fillna(""))
    found = list(values.value_counts().index)  # the most frequent first
    stated = None if genuine is None else tidied(pd.Series([genuine]))[0]
    if stated in FAKE_WORDS:
        raise SascfError(f"'{genuine}' means fake. Give --genuine the label of the genuine clips.")
    meanings = _meanings(found, stated, name)
    if len(odd := values[~values.isin(meanings)]):
        raise SascfError(
            f"{name}: {rows['key'][odd.index[0]]} is labelled '{odd.iloc[0]}', which is neither genuine nor fake. "
            f"Correct or remove such rows ({len(odd):,} in all)."
        )
    labels = values.isin([value for value in found if meanings[value] == GENUINE]).astype(np.int8)
    if meanings is not _LABEL_OF_NUMBER or _is_confirmed(rows, labels, name):
        return labels, []
    return labels, [f"{name}: label 1 was read as genuine, and 0 as fake. If 0 is genuine, add --genuine 0."]


def _meanings(found: list[str], stated: str | None, name: str) -> dict[str, int]:
    """The label for each value. Where words are the rule, any other value is left without one."""
    found = [value for value in found if value not in UNLABELLED]
    if not found or not GENUINE_WORDS.isdisjoint(found):
        return LABEL_OF_WORD
    is_numbered = found[0] in _LABEL_OF_NUMBER
    if stated in found or (is_numbered and stated in _LABEL_OF_NUMBER):
        others = [value for value in found if value != stated]
        fakes = FAKE_WORDS.intersection(others) or others[:1]  # the other of two classes
        return dict.fromkeys(fakes, SPOOF) | {str(stated): GENUINE}
    if FAKE_WORDS.issuperset(found):
        return LABEL_OF_WORD
    if stated is None and is_numbered and _LABEL_OF_NUMBER.keys() >= set(found[:2]):
        return _LABEL_OF_NUMBER
    raise SascfError(
        f"{name} has the labels {' and '.join(map(repr, sorted(found[:2])))}. Name the one that means genuine with "
        "--genuine VALUE."
    )


def _is_confirmed(rows: pd.DataFrame, labels: pd.Series, name: str) -> bool:
    """Whether a condition, or a word such as the folder in real/1.wav, shows that 1 is genuine. Raises if 0 is."""
    sample = rows.drop(columns="label").sample(min(len(rows), _CHECKED_ROWS), random_state=0).sort_index()
    has_both_classes = labels[sample.index].nunique() == 2
    agreements = {}
    for column, cells in sample.items():
        hints = cells.map(_label_of_condition if column == "condition" else _label_named_in).dropna()
        says_nothing = has_both_classes and hints.nunique() == 1 and labels[hints.index].nunique() == 2
        if len(hints) and not says_nothing:
            agreements[column] = hints == labels[hints.index]
    for column, agrees in agreements.items():
        if agrees.mean() < 0.5:
            row = agrees.idxmin()
            raise SascfError(
                f"{name} seems to count 0 as genuine: the {column} '{rows[column][row]}' has label {labels[row]}. "
                "Say which is, with --genuine 0 or --genuine 1."
            )
    return any(agrees.all() for agrees in agreements.values())


def _label_of_condition(cell: object) -> int | None:
    return CONDITIONS[cell].label if isinstance(cell, str) and cell in CONDITIONS else _label_named_in(cell)


def _label_named_in(cell: object) -> int | None:
    """By the cell itself, or else by the innermost folder of its path that is named after a class."""
    parts = str(cell).lower().replace("\\", "/").split("/")
    return next((LABEL_OF_WORD[part] for part in reversed(parts) if part in LABEL_OF_WORD), None)
