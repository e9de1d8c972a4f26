"""Telling which kind of DATA a path is."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from sascf.dataset.labelled.built import open_dataset
from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.stores import Files
from sascf.errors import SascfError
from sascf.storage.tables import read_table

_LABELS = {"bonafide": 1, "real": 1, "1": 1, "spoof": 0, "fake": 0, "0": 0}


def open_labelled(
    data: Path,
    *,
    audio: Path | None = None,
    split: str | None = None,
    conditions: Sequence[str] | None = None,
    genuine: str | None = None,
    labels_only: bool = False,
) -> LabelledAudio:
    if data.is_dir():
        opened = open_dataset(data, conditions)
    else:
        rows = pd.DataFrame(read_table(data, ["path", "label"]))
        rows = rows.assign(key=rows["path"], label=rows["label"].str.lower().map(_LABELS).astype("int8"))
        opened = LabelledAudio.of(
            data, rows, [(Files(audio or data.parent, pa.array(rows["path"].tolist())), len(rows))]
        )
    if split and "split" not in opened.rows:
        raise SascfError(f"{data} has no splits. Name none.")
    return opened.only(opened.rows["split"] == split) if split else opened
