"""Any folder of audio. The first level names the speaker or the scene, and a second level the location."""

from __future__ import annotations

import posixpath
from pathlib import Path

from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Entry, Listing
from sascf.storage.listing import NOT_AUDIO, is_named_as_audio, list_audio


def list_folder(path: Path, *, scenes: bool) -> Listing:
    found = list_audio(path)
    wrapper = _wrapper(found.named_as_audio().files, levels=2 if scenes else 1)
    listing = Listing(path / wrapper, skipped=found.left_out)
    for file in found.files:
        parts = file.removeprefix(wrapper).split("/")
        if file.startswith(wrapper) and len(parts) > 1:
            listing.entries.append(Entry("/".join(parts), parts[0], "/".join(parts[:2]) if scenes else ""))
        elif is_named_as_audio(file):
            listing.skipped[f"outside a {'scene' if scenes else 'speaker'}'s folder"] += 1
        else:
            listing.skipped[NOT_AUDIO] += 1
    return listing


def _wrapper(files: list[str], levels: int) -> str:
    """The lone folders around a corpus, such as `archive/data/`, that leave `levels` of folders inside.

    One speaker cannot fill three splits, so a lone folder is an archive's wrapper. One scene may well be meant.
    """
    if not files:
        return ""
    shared_folders = posixpath.commonpath([files[0], files[-1]]).split("/")  # they are sorted
    if shared_folders == [""]:
        return ""
    least_depth = min(file.count("/") for file in files)
    return "".join(f"{folder}/" for folder in shared_folders[: max(least_depth - levels, 0)])


SPEECH = CorpusKind("folder", "speech", lambda path, _: list_folder(path, scenes=False))
SCENES = CorpusKind("folder", "scenes", lambda path, _: list_folder(path, scenes=True))
