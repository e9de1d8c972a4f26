"""What every kind of DATA does to its columns: one spelling for names and splits, unique keys, and labels."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sascf.corpora.official import splits_named
from sascf.dataset.labelled.labels import read_labels
from sascf.errors import SascfError


@dataclass(frozen=True)
class Hints:
    """What the user said about DATA. See `open_labelled`."""

    audio: Path | None
    genuine: str | None
    labels_only: bool


def split_named_in(name: str) -> str | None:
    """The split that a word or a file's name stands for, as `dev` or data/train-00000.parquet do."""
    return splits_named([name]).get(name)


def standardised(rows: pd.DataFrame, source: Path, hints: Hints) -> tuple[pd.DataFrame, list[str]]:
    """Someone else's rows, which have `key` and `label`, in our terms. Also returns notes for the user."""
    if rows.empty:
        raise SascfError(f"{source} lists no clips. Check that it is the right one.")
    rows = rows.astype({"key": "string"})
    require_unique(rows["key"], "key", source)
    rows["label"], notes = read_labels(rows, str(source), hints.genuine)
    if "split" in rows:
        rows["split"] = with_our_split_names(rows["split"].astype("string"))
    if "speech_end" in rows and not pd.api.types.is_numeric_dtype(rows["speech_end"]):
        rows["speech_end"] = _seconds(rows["speech_end"], source)
    return rows, notes


def with_our_split_names(splits: pd.Series) -> pd.Series:
    """Names that would merge, such as test-seen and test-unseen, are kept."""
    splits = splits.str.lower()
    meanings = splits_named(splits.dropna().unique())
    uses = Counter(meanings.values())
    return splits.replace({name: split for name, split in meanings.items() if uses[split] == 1})


def require_unique(cells: pd.Series, what: str, source: Path) -> None:
    if empty := cells.isna().sum():
        raise SascfError(f"{source} has rows with no {what} ({empty:,} in all). Complete or remove them.")
    if not cells.is_unique:
        repeated = cells[cells.duplicated()]
        raise SascfError(
            f"{source} lists the {what} '{repeated.iloc[0]}' more than once ({len(repeated):,} repeats in all). "
            f"Each clip needs a {what} of its own: remove the repeats."
        )


def _seconds(cells: pd.Series, source: Path) -> pd.Series:
    seconds = pd.to_numeric(cells.astype("string").str.replace(",", "."), errors="coerce").astype(float)
    if len(odd := cells[cells.notna() & ~seconds.between(0, float("inf"), inclusive="left")]):
        raise SascfError(f"{source}: the speech_end '{odd.iloc[0]}' is no number of seconds. Correct it.")
    return seconds
