"""Any folder of audio. The first level names the speaker or the scene, and a second level the location."""

from __future__ import annotations

from pathlib import Path

from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Entry, Listing
from sascf.storage.listing import list_audio


def list_folder(path: Path, *, scenes: bool) -> Listing:
    files = [file.split("/") for file in list_audio(path)]
    # One speaker cannot fill three splits, so a lone folder is an archive's wrapper. One scene may well be meant.
    while files and all(len(parts) > 2 + scenes and parts[0] == files[0][0] for parts in files):
        path, files = path / files[0][0], [parts[1:] for parts in files]
    listing = Listing(path)
    for parts in files:
        if len(parts) == 1:
            listing.skipped[f"outside a {'scene' if scenes else 'speaker'}'s folder"] += 1
        else:
            listing.entries.append(Entry("/".join(parts), parts[0], "/".join(parts[:2]) if scenes else ""))
    return listing


SPEECH = CorpusKind("folder", "speech", lambda path, _: list_folder(path, scenes=False))
SCENES = CorpusKind("folder", "scenes", lambda path, _: list_folder(path, scenes=True))
