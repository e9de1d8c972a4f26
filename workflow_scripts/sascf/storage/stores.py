"""Intermediate arrays, kept unrounded in uncompressed zip files and read one at a time."""

import io
import json
import shlex
import threading
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from sascf.errors import SascfError
from sascf.storage.files import atomic

_ORIGIN = "origin.json"
_MOST_OPEN_FILES = 16
Origin = Mapping[str, Any]


def write_store(path: Path, arrays: Iterable[tuple[str, NDArray[Any]]], origin: Origin | Callable[[], Origin]) -> None:
    """`origin` says what made the arrays. A function is asked once they have all been made.

    Entries carry no time, so equal content gives equal bytes.
    """
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in arrays:
            with archive.open(zipfile.ZipInfo(f"{quote(name)}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
        archive.writestr(zipfile.ZipInfo(_ORIGIN), json.dumps(origin() if callable(origin) else origin))


class Store:
    """Any number of stores read as one, with only a few of them open at a time. Several threads may use it."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._open: dict[Path, zipfile.ZipFile] = {}  # the one used longest ago comes first
        self._lock = threading.Lock()
        self._homes: dict[str, tuple[Path, str]] = {}
        self.origins: list[dict[str, Any]] = []
        for path in paths:
            self.origins.append(json.loads(self._read(path, _ORIGIN)))
            for entry in self._archive(path).namelist():
                if entry != _ORIGIN:
                    self._homes[unquote(entry.removesuffix(".npy"))] = (path, entry)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._homes:
            raise SascfError(f"No stored pass holds {name}. Run the workflow again, without options that skip jobs.")
        return np.load(io.BytesIO(self._read(*self._homes[name])), allow_pickle=False)

    def names(self) -> list[str]:
        return list(self._homes)

    def group(self, folder: str) -> dict[str, NDArray[Any]]:
        """The arrays named `<folder>/<name>`, by name."""
        return {name: self[f"{folder}/{name}"] for name in self._folders[folder]}

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for folder, _, name in (path.rpartition("/") for path in self._homes):
            folders[folder].append(name)
        return folders

    def _archive(self, path: Path) -> zipfile.ZipFile:
        self._open[path] = self._open.pop(path) if path in self._open else zipfile.ZipFile(path)
        if len(self._open) > _MOST_OPEN_FILES:
            self._open.pop(next(iter(self._open))).close()
        return self._open[path]

    def _read(self, path: Path, entry: str) -> bytes:
        try:
            with self._lock:
                return self._archive(path).read(entry)
        except (zipfile.BadZipFile, KeyError, EOFError) as error:
            remedy = f"Make it again by adding: --forcerun {shlex.quote(str(path))}"
            raise SascfError(f"{path} is damaged. {remedy}") from error
