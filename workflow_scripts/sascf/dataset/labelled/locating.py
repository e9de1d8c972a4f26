"""Finding the audio files that a table or protocol names, without looking at each one."""

import os
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from sascf.dataset.labelled.columns import Hints
from sascf.dataset.labelled.stores import Files
from sascf.errors import SascfError
from sascf.storage.listing import is_named_as_audio, list_audio

_PROBED_NAMES = 200


def locate(names: pd.Series, listing: Path, hints: Hints) -> Files:
    """`names` are paths, or keys that lack a folder and suffix. A file that is missing shows when it is read."""
    names = names.str.replace("\\", "/", regex=False)
    if hints.labels_only:
        return Files(listing.parent, text_array(names))
    probed = names.iloc[np.linspace(0, len(names) - 1, min(len(names), _PROBED_NAMES), dtype=int)].tolist()
    suffixes = ("",) if all(map(is_named_as_audio, probed)) else (".flac", ".wav", "")
    folders = [hints.audio, hints.audio / "flac"] if hints.audio else []
    for folder in folders or _folders_beside(listing):
        for suffix in suffixes:
            if all(os.path.isfile(folder / f"{name}{suffix}") for name in probed):  # noqa: PTH113
                return Files(folder, text_array(names + suffix))
    if hints.audio and not any("/" in name for name in probed) and (found := _searched(names, hints.audio)):
        return found
    for folder in [*folders, *_folders_beside(listing)]:
        for suffix in suffixes:
            if any(os.path.isfile(folder / f"{name}{suffix}") for name in probed):  # noqa: PTH113
                return Files(folder, text_array(names + suffix))
    raise SascfError(
        f"The audio that {listing} lists, such as {probed[0]}, is not in {hints.audio or listing.absolute().parent}. "
        "Name its folder with --audio DIR."
    )


def text_array(cells: pd.Series) -> pa.Array:
    """In one piece, so that taking a few cells is quick."""
    return pa.chunked_array(pa.table({"cells": cells})["cells"]).combine_chunks()


def _folders_beside(listing: Path) -> list[Path]:
    """The last is where an export keeps the audio of `eval.keys.tsv`."""
    return [listing.parent, listing.parent / "flac", listing.parent / listing.name.partition(".")[0] / "flac"]


def _searched(names: pd.Series, root: Path) -> Files | None:
    """The files of these names at any depth. ASVspoof comes as a folder per split, or per archive."""
    files = pd.Series(list_audio(root).named_as_audio().files, dtype="string")
    found_as = files.str.replace(r"^.*/", "", regex=True)
    if not is_named_as_audio(names.iloc[0]):
        found_as = found_as.str.replace(r"\.[^.]*$", "", regex=True)
    wanted = found_as.isin(names)
    files, found_as = files[wanted], found_as[wanted]
    if files.empty:
        return None
    if not found_as.is_unique:
        first, second, *_ = files[found_as == found_as[found_as.duplicated()].iloc[0]]
        raise SascfError(f"{root} holds both {first} and {second}. Give --audio the folder that has the right one.")
    suffix = "" if is_named_as_audio(names.iloc[0]) else PurePosixPath(files.iloc[0]).suffix
    return Files(root, text_array(names.map(files.set_axis(found_as)).fillna(names + suffix)))
