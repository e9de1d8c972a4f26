"""A folder with real/ and fake/ in it, or with a folder of that kind for each split."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import split_named_in, with_our_split_names
from sascf.dataset.labelled.labels import LABEL_OF_WORD
from sascf.dataset.labelled.locating import text_array
from sascf.dataset.labelled.stores import Files
from sascf.errors import SascfError
from sascf.storage.listing import describe_left_out, is_named_as_audio, list_audio, subfolders


def class_folders(root: Path) -> list[Path]:
    parents = [root, *(folder for folder in subfolders(root) if split_named_in(folder.name))]
    return [folder for parent in parents for folder in subfolders(parent) if folder.name.lower() in LABEL_OF_WORD]


def open_folders(root: Path, folders: list[Path]) -> LabelledAudio:
    """The column `folder` has the first folder below a class's, which often names a generator or a speaker."""
    parts, left_out = [], Counter[str]()
    for folder in folders:
        listing = list_audio(folder)
        if not listing.files:
            raise SascfError(f"{folder} holds no audio. Put its clips there, or remove it.")
        left_out += listing.left_out
        files = pd.Series(listing.files, dtype="string")
        columns = {
            "key": f"{folder.relative_to(root).as_posix()}/" + files,
            "label": np.int8(LABEL_OF_WORD[folder.name.lower()]),
            "folder": files.str.replace(r"/.*", "", regex=True).where(files.str.contains("/")),
            "split": folder.parent.name if folder.parent != root else None,
        }
        parts.append(pd.DataFrame(columns).astype({"split": "string"}))
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.assign(split=with_our_split_names(rows["split"])).dropna(axis="columns", how="all")
    left_out["outside real/ and fake/ (folders or recordings)"] = _count_outside(root, folders)
    notes = [f"{root}:{describe_left_out(left_out)}"] if left_out.total() else []
    return LabelledAudio.of(root, rows, [(Files(root, text_array(rows["key"])), len(rows))], [], notes)


def _count_outside(root: Path, folders: list[Path]) -> int:
    parents = {root, *(folder.parent for folder in folders)}
    others = {folder for parent in parents for folder in subfolders(parent)} - parents - set(folders)
    return len(others) + sum(is_named_as_audio(file.name) for parent in parents for file in parent.iterdir())
