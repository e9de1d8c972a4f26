"""A results folder describes itself: each output has a record of the recipe and the inputs that made it."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sascf.errors import SascfError
from sascf.pipeline.stages import STAGES
from sascf.storage.digests import digest_of, file_digest
from sascf.storage.documents import document_text
from sascf.storage.files import write_text

FORMAT = 1
_ARCHIVES = (".parquet", ".zip")  # their last bytes describe all the rest
_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class Recipe:
    """All that shapes a job's output, apart from its input files. It holds plain values, and no path."""

    stage: str
    version: int
    subject: dict[str, str]  # the rule's wildcards
    settings: dict[str, Any]

    def __str__(self) -> str:
        return json.dumps(vars(self))


@dataclass(frozen=True)
class Record:
    recipe: Recipe
    inputs: dict[str, str]  # each one's identity, by its path within the results
    upstream: tuple[Recipe, ...]  # the distinct recipes behind those inputs
    stamp: str  # of the file as its job left it

    @property
    def identity(self) -> str:
        """What the file's readers remember of it."""
        if STAGES[self.recipe.stage].counts_by_content:
            return self.stamp
        return digest_of(vars(self.recipe), self.inputs, self.stamp)


def stamp_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def stamp_of(path: Path) -> str:
    """It tells a replaced or truncated file from the original, without reading hundreds of gigabytes."""
    if path.suffix not in _ARCHIVES:
        return file_digest(path)
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _TAIL_BYTES, 0))
        return f"{size}-{hashlib.sha256(file.read()).hexdigest()}"


def upstream_of(inputs: Iterable[Record]) -> tuple[Recipe, ...]:
    """Recipes that differ only in their shard's name count as one. Plans are left out: they count by content."""
    distinct = {}
    for record in inputs:
        if not STAGES[record.recipe.stage].counts_by_content:
            subject = {key: value for key, value in record.recipe.subject.items() if key != "name"}
            for recipe in (*record.upstream, replace(record.recipe, subject=subject)):
                distinct[str(recipe)] = recipe
    return tuple(distinct.values())


class Records:
    """The records of one results folder, each at its file's own path under `records/`."""

    def __init__(self, results: Path) -> None:
        self.results, self.folder = results, results / "records"
        self._known: dict[str, Record | None] = {}
        self._unsaved: set[str] = set()

    def name_of(self, path: Path | str) -> str:
        return os.path.relpath(path, self.results)

    def get(self, name: str) -> Record | None:
        if name not in self._known:
            self._known[name] = self._read(self.folder / f"{name}.json")
        return self._known[name]

    def add(self, records: Mapping[str, Record]) -> None:
        """They count at once, and reach the disk with `save`."""
        self._known.update(records)
        self._unsaved.update(records)

    def save(self) -> None:
        for name in sorted(self._unsaved):
            write_text(self.folder / f"{name}.json", document_text({"format": FORMAT, **vars(self._known[name])}))
        self._unsaved.clear()

    @staticmethod
    def _read(file: Path) -> Record | None:
        """A damaged record vouches for nothing, so its file is made again."""
        try:
            stored = json.loads(file.read_bytes())
            if stored["format"] > FORMAT:
                raise SascfError(f"{file} has format {stored['format']}, from a newer sascf. Upgrade sascf to use it.")
            upstream = tuple(Recipe(**recipe) for recipe in stored["upstream"])
            record = Record(Recipe(**stored["recipe"]), stored["inputs"], upstream, stored["stamp"])
        except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
            return None
        return record if record.recipe.stage in STAGES else None
