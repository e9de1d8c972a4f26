"""What a corpus holds, judged by names and tables alone."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sascf.errors import SascfError
from sascf.storage.listing import subfolders

_DEEPEST_ROOT = 3


class Entry(NamedTuple):
    file: str  # relative to the root
    group: str  # the speaker or the scene
    location: str = ""
    split: str = ""  # the official one
    start_s: float = 0.0
    end_s: float = math.inf
    extras_json: str = ""

    @property
    def is_segment(self) -> bool:
        return self.start_s > 0 or self.end_s < math.inf


@dataclass
class Listing:
    root: Path
    entries: list[Entry] = field(default_factory=list)  # those of one file stand together
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    is_explicit: bool = False  # the user listed each file, so none is there by chance

    def without(self, results: Path) -> Listing:
        """A results folder inside a corpus is no part of it."""
        inner, outer = results.resolve(), self.root.resolve()
        if self.is_explicit or inner == outer or not inner.is_relative_to(outer):
            return self
        prefix = f"{inner.relative_to(outer).as_posix()}/"
        return replace(self, entries=[entry for entry in self.entries if not entry.file.startswith(prefix)])


def is_within_reach(path: Path) -> bool:
    """Whether anything is at a corpus's configured path. An empty folder is a disk that is not mounted."""
    return path.is_file() or (path.is_dir() and any(path.iterdir()))


def way_to_root(path: Path, root: Path) -> str:
    """From a corpus's configured path to the folder that its recordings are named from. `root_of` follows it."""
    folder = folder_of(path)
    return str(root.relative_to(folder) if root.is_relative_to(folder) else root.absolute())


def root_of(path: Path, way: str) -> Path:
    return folder_of(path) / way


def folder_of(path: Path) -> Path:
    """A table's folder, or the folder itself."""
    return path.parent if path.is_file() else path


def find_marker(path: Path, names: tuple[str, ...]) -> Path | None:
    """The nearest folder with one of these names, at or below `path`. Earlier names win within one parent."""
    level = [path]
    for _ in range(_DEEPEST_ROOT + 1):
        by_parent: dict[Path, Path] = {}
        for name in names:
            for folder in level:
                if folder.name.lower() == name:
                    by_parent.setdefault(folder.parent, folder)
        markers = list(by_parent.values())
        if len(markers) > 1:
            raise SascfError(
                f"{path} holds several corpora ({markers[0].parent}, {markers[1].parent}). Name one of them."
            )
        if markers:
            return markers[0]
        level = [child for folder in level for child in subfolders(folder)]
    return None
