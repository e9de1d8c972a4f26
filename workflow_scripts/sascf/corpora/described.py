"""From rows that describe recordings to a listing. Tables, Kaldi folders and lhotse manifests all end here."""

import json
import math
import os
import posixpath
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sascf.corpora import official
from sascf.corpora.kind import Content
from sascf.corpora.listing import Entry, Listing, folder_of
from sascf.errors import SascfError
from sascf.storage.table_files import Line

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

MOST_ROWS = 5_000_000
GROUP_COLUMN: dict[Content, str] = {"speech": "speaker", "scenes": "scene"}
_URL = re.compile(r"[A-Za-z][\w+.-]+://")


class Row(NamedTuple):
    line: Line
    path: str  # absolute, or relative to the corpus's folder
    cells: dict[str, str]  # the speaker or the scene and its location, the split, and any others
    start_s: float = 0.0
    end_s: float = math.inf


def listing_of(rows: Iterable[Row], path: Path, corpus: Corpus, skipped: Counter[str]) -> Listing:
    """`path` is the configured one. The order of rows and columns makes no difference."""
    collected = _Collector(corpus)
    for row in rows:
        collected.add(row)
    entries = collected.entries
    root, prefixes = _root_and_prefixes([entry.file for entry in entries], folder_of(path))
    collected.finish(lambda file: _without_prefix(file, prefixes))
    entries.sort()
    _require_single_descriptions(entries, path)
    official.require_disjoint(entries, path)
    entries = official.with_open_splits_settled(entries, skipped)
    official.require_train(entries, path)
    if entries and not any(os.path.exists(root / entry.file) for entry in entries):  # noqa: PTH110 (it never raises)
        raise SascfError(
            f"None of the files in {path} exists. The first would be {root / entries[0].file}. "
            f"Correct the paths, which start at {folder_of(path)} unless they are absolute, or mount the disk."
        )
    return Listing(root, entries, skipped, is_explicit=True)


class _Collector:
    """Turns rows into entries. Some things are known only after the last row: the columns, and what names mean."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.entries: list[Entry] = []
        self._columns: dict[str, None] = {}  # the extra ones, in the order in which they first came
        self._extras: list[tuple[str, ...]] = []  # for each entry, under the columns that were known by then
        self._split_lines: dict[str, Line] = {}  # where each name of a split first stands

    def add(self, row: Row) -> None:
        if len(self.entries) >= MOST_ROWS:
            raise SascfError(f"{row.line} is past the limit of {MOST_ROWS:,} rows. List only a part of the corpus.")
        if not 0 <= row.start_s < row.end_s:
            raise SascfError(
                f"{row.line}: no segment can go from {row.start_s:g} s to {row.end_s:g} s. Correct its start or end."
            )
        cells, file, column = dict(row.cells), _file_of(row), GROUP_COLUMN[self._corpus.content]
        if not (group := cells.pop(column, "")):
            raise SascfError(f"{row.line}: {row.path} has no {column}. Give it one, or remove it.")
        location = cells.pop("location", "") if self._corpus.content == "scenes" else ""
        split = cells.pop("split", "") if self._corpus.official_splits else ""
        if split:
            self._split_lines.setdefault(split, row.line)
        self._columns.update(dict.fromkeys(cells))
        self._extras.append(tuple(cells.get(name, "") for name in self._columns))
        file, group, location, split = map(sys.intern, (file, group, location, split))  # millions of rows share them
        self.entries.append(Entry(file, group, location, split, row.start_s, row.end_s))

    def finish(self, shortened: Callable[[str], str]) -> None:
        """Completes each entry in place."""
        splits, is_scene = self._splits(), self._corpus.content == "scenes"
        groups = _usual_spellings(entry.group for entry in self.entries)
        locations = _usual_spellings(entry.location for entry in self.entries)
        for index in reversed(range(len(self.entries))):  # so that the raw cells are freed on the way
            entry = self.entries[index]
            file = sys.intern(shortened(entry.file))
            location = locations[entry.location] or (file if is_scene else "")
            extras = self._extras_json(self._extras.pop())
            self.entries[index] = Entry(
                file, groups[entry.group], location, splits[entry.split], entry.start_s, entry.end_s, extras
            )

    def _splits(self) -> dict[str, str]:
        splits = official.splits_named(self._split_lines)
        for name, line in self._split_lines.items():
            if name not in splits:
                raise SascfError(
                    f"{line}: '{name}' is no known split. Write train, validation (or dev) or test, leave the cell "
                    "empty, or set official_splits: false."
                )
        return splits | {"": ""}

    def _extras_json(self, cells: tuple[str, ...]) -> str:
        if not self._columns:
            return ""
        return sys.intern(json.dumps({name: cell or None for name, cell in sorted(zip_longest(self._columns, cells))}))


def _file_of(row: Row) -> str:
    if not row.path or "\0" in row.path:
        raise SascfError(f"{row.line} has no path. Give it one, or remove it.")
    if _URL.match(row.path):
        raise SascfError(f"{row.line}: {row.path} is a URL. Download the file, and give its path.")
    return posixpath.normpath(posixpath.expanduser(row.path.replace("\\", "/")))


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Names that differ only in case or encoding are one name, so that `Ann` and `ann` never land in two splits."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(_folded(name), name)
    return {name: usual[_folded(name)] for name in counts}


def _folded(name: str) -> str:
    """macOS stores an accent as a character of its own, and fixed-width exports pad with NUL."""
    return unicodedata.normalize("NFC", name.rstrip("\0").casefold())


def _root_and_prefixes(files: Sequence[str], folder: Path) -> tuple[Path, tuple[str, ...]]:
    """The folder that files are named from, and how absolute paths spell it. Names then survive a move.

    It is the corpus's own folder, unless all the audio lies elsewhere.
    """
    prefixes = tuple(f"{spelling.as_posix().rstrip('/')}/" for spelling in (folder.absolute(), folder.resolve()))
    if not files or any(not file.startswith("/") or file.startswith(prefixes) for file in files):
        return folder, prefixes
    shared = posixpath.commonpath([posixpath.dirname(min(files)), posixpath.dirname(max(files))])
    return Path(shared), (f"{shared.rstrip('/')}/",)


def _without_prefix(file: str, prefixes: tuple[str, ...]) -> str:
    return next((file.removeprefix(prefix) for prefix in prefixes if file.startswith(prefix)), file)


def _require_single_descriptions(entries: Sequence[Entry], path: Path) -> None:
    """Rows that differ, but take the same whole file, most likely give their segments in columns of other names."""
    for one, other in pairwise(entry for entry in entries if not entry.is_segment):
        if one.file == other.file and one != other:
            raise SascfError(
                f"{path} lists {one.file} twice, with other details. Keep one row or, if they are segments, give "
                "their bounds in seconds in the columns start and end."
            )
