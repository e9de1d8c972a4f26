"""Labelled audio in any layout that people have: the one reader of the commands' DATA."""

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.opening import KINDS, entries_under, in_split, open_labelled, with_values
from sascf.dataset.labelled.parquet import open_entries, open_shards

__all__ = [
    "KINDS",
    "LabelledAudio",
    "entries_under",
    "in_split",
    "open_entries",
    "open_labelled",
    "open_shards",
    "with_values",
]
