"""A command replaces only files that sascf wrote. A hidden ledger in each folder holds their names and checksums."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.digests import file_digest

LEDGER = ".sascf-written"


def claim_outputs(outputs: Iterable[Path], *, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse, before any work is done, if writing `outputs` would lose a file.

    `overwrite` allows replacing files that sascf did not write, or that were changed since. It never allows replacing
    one of `inputs`, under any of its names.
    """
    read = {_identity(path) for path in inputs if path.exists()}
    ledgers: dict[Path, set[tuple[str, str]]] = {}
    foreign = []
    for path in outputs:
        if not path.exists() and not path.is_symlink():
            continue
        if path.is_dir():
            raise SascfError(f"{path} is a folder, where a file must be written. Move it, or choose another output.")
        if path.exists() and _identity(path) in read:
            raise SascfError(f"Writing {path} would overwrite an input. Choose another output.")
        if overwrite:
            continue
        if path.parent not in ledgers:
            ledgers[path.parent] = _read_ledger(path.parent)
        if not path.is_file() or (path.name, file_digest(path)) not in ledgers[path.parent]:
            foreign.append(path)
    if foreign:
        raise not_ours(foreign, "Choose another output, or add --overwrite to replace what is there.")


def note_written(path: Path) -> None:
    """Enter a finished file in its folder's ledger, so that a later command may replace it."""
    with (path.parent / LEDGER).open("a", encoding="utf-8") as ledger:
        ledger.write(json.dumps([path.name, file_digest(path)]) + "\n")


def not_ours(paths: list[Path], remedy: str) -> SascfError:
    others = f", as would {len(paths) - 1} more such files" if len(paths) > 1 else ""
    return SascfError(f"{paths[0]} is not a file that sascf wrote, and would be replaced{others}. {remedy}")


def _identity(path: Path) -> tuple[int, int]:
    """The same for all of a file's links and spellings."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _read_ledger(folder: Path) -> set[tuple[str, str]]:
    entries = set()
    if (folder / LEDGER).is_file():
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a kill can cut a line short
                name, digest = json.loads(line)
                entries.add((name, digest))
    return entries
