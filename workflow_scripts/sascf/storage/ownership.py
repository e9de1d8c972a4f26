"""A command replaces only files that sascf wrote. A hidden ledger in each folder holds their names and checksums."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.digests import file_digest
from sascf.storage.files import atomic

LEDGER = ".sascf-written"


class Ledgers:
    """Reads each folder's ledger once."""

    def __init__(self) -> None:
        self._entries: dict[Path, set[tuple[str, str]]] = {}

    def vouch_for(self, path: Path) -> bool:
        """Whether sascf wrote this file, and nobody has changed it since. sascf writes no links."""
        if path.parent not in self._entries:
            self._entries[path.parent] = _read_ledger(path.parent)
        entries = self._entries[path.parent]
        if not entries or path.is_symlink() or not path.is_file():
            return False
        return (path.name, file_digest(path)) in entries


def claim_outputs(outputs: Iterable[Path], *, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse, before any work is done, if writing `outputs` would lose a file.

    `overwrite` allows replacing files that sascf did not write, or that were changed since. It never allows replacing
    one of `inputs`, under any of its names.
    """
    read = {_identity(path) for path in inputs if path.exists()}
    ledgers, foreign = Ledgers(), []
    for path in outputs:
        if not path.exists() and not path.is_symlink():
            continue
        if path.is_dir():
            raise SascfError(f"{path} is a folder, where a file must be written. Move it, or choose another output.")
        if path.exists() and _identity(path) in read:
            raise SascfError(f"Writing {path} would overwrite an input. Choose another output.")
        if not overwrite and not ledgers.vouch_for(path):
            foreign.append(path)
    if foreign:
        raise not_ours(foreign, "Choose another output, or add --overwrite to replace what is there.")


def note_written(path: Path) -> None:
    """Enter a finished file in its folder's ledger, so that a later command may replace it."""
    _enter(path, file_digest(path))


@contextmanager
def atomic_in_ledger(path: Path) -> Iterator[Path]:
    """As `atomic`. The file is entered before it appears, so that a kill cannot leave it unaccounted for."""
    with atomic(path) as partial:
        yield partial
        _enter(path, file_digest(partial))


def not_ours(paths: list[Path], remedy: str) -> SascfError:
    others = f", as would {len(paths) - 1} more such files" if len(paths) > 1 else ""
    return SascfError(f"{paths[0]} is not a file that sascf wrote, and would be replaced{others}. {remedy}")


def _enter(path: Path, digest: str) -> None:
    with (path.parent / LEDGER).open("a", encoding="utf-8") as ledger:
        ledger.write("\n" + json.dumps([path.name, digest]))  # the break comes first, in case the last line was cut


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
