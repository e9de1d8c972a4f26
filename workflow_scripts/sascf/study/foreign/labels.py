"""Which rows of a table are genuine. No row gets a class that its label does not state."""

from collections.abc import Sequence

import pandas as pd

from sascf.errors import SascfError
from sascf.evaluation.metrics import Flags
from sascf.study.foreign.cells import Cells

FEWEST_PER_CLASS = 10
_GENUINE_WORDS = frozenset(("real", "bonafide", "bona-fide", "bona fide", "bona_fide", "genuine"))
_FAKE_WORDS = frozenset(("fake", "spoof", "deepfake"))
_UNLABELLED = frozenset(("", "-", "?", "n/a", "#n/a", "na", "<na>", "nan", "none", "null", "unknown"))


def read_labels(cells: Cells, position: int, *, genuine: str | None, fake: Sequence[str]) -> Flags:
    """`genuine` and `fake` are the values that the user named, if any."""
    words = _tidied(cells.text(position))
    found = list(words.value_counts().index)  # the most frequent first
    genuine_words = {*_tidied(pd.Series([genuine]))} if genuine is not None else _GENUINE_WORDS
    has_known_word = not genuine_words.isdisjoint(found) or (genuine is None and not _FAKE_WORDS.isdisjoint(found))
    if not has_known_word and not _UNLABELLED.issuperset(found):
        raise SascfError(
            f"{cells.path}: {cells.names[position]} holds {' and '.join(map(repr, sorted(found[:2])))}. Tables "
            "disagree on which is genuine, so name one of its values with --genuine VALUE."
        )
    others = [word for word in found if word not in genuine_words | _UNLABELLED]
    if fake:
        fake_words = {*_tidied(pd.Series(fake))}
    elif genuine is not None and _FAKE_WORDS.isdisjoint(others):
        fake_words = set(others[:1])  # the other of two classes
    else:
        fake_words = set(_FAKE_WORDS)
    odd = words[~words.isin(genuine_words | fake_words)]
    if len(odd):
        raise SascfError(
            f"{cells.place(position, odd.index[0])}, which is neither genuine nor fake. Correct or remove such rows, "
            "or name the values with --genuine VALUE and --fake A,B."
        )
    flags = words.isin(genuine_words).to_numpy(bool)
    if min(flags.sum(), (~flags).sum()) < FEWEST_PER_CLASS:
        raise SascfError(
            f"{cells.path}: {cells.names[position]} marks {flags.sum()} rows genuine and {(~flags).sum()} fake. A "
            f"study needs both classes, with {FEWEST_PER_CLASS} rows or more each. Add rows, or check --genuine."
        )
    return flags


def _tidied(words: pd.Series) -> pd.Series:
    """REAL is real, and 1.0 is 1."""
    return words.str.strip().str.lower().str.replace(r"[.,]0+$", "", regex=True)
