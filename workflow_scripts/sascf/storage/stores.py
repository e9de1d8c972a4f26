"""Intermediate arrays, kept unrounded in uncompressed zip files and read one at a time."""

from __future__ import annotations

import io
import json
import shlex
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from sascf.errors import SascfError
from sascf.storage.files import atomic

_ORIGIN = "origin.json"


def write_store(path: Path, arrays: Iterable[tuple[str, NDArray[Any]]], origin: Mapping[str, Any]) -> None:
    """`origin` says what made the arrays. Entries carry no time, so equal content gives equal bytes."""
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in arrays:
            with archive.open(zipfile.ZipInfo(f"{quote(name)}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
        archive.writestr(zipfile.ZipInfo(_ORIGIN), json.dumps(origin))


class Store(ExitStack):
    """Several stores read as one."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        self._homes: dict[str, tuple[zipfile.ZipFile, str]] = {}
        self.origins: list[dict[str, Any]] = []
        for path in paths:
            try:
                archive = self.enter_context(zipfile.ZipFile(path))
            except zipfile.BadZipFile as error:
                raise _damaged(path) from error
            if origin := json.loads(_read(archive, _ORIGIN)):
                self.origins.append(origin)
            entries = (entry for entry in archive.namelist() if entry != _ORIGIN)
            self._homes |= {unquote(entry.removesuffix(".npy")): (archive, entry) for entry in entries}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._homes:
            raise SascfError(f"No stored pass holds {name}. If the plan was edited, add: --forcerun plan")
        return np.load(io.BytesIO(_read(*self._homes[name])), allow_pickle=False)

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


def _read(archive: zipfile.ZipFile, entry: str) -> bytes:
    try:
        return archive.read(entry)
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        raise _damaged(archive.filename) from error


def _damaged(path: object) -> SascfError:
    return SascfError(f"{path} is damaged. Make it again by adding: --forcerun {shlex.quote(str(path))}")
