"""Checksums of recordings and weights, remembered by size and time so that gigabytes are read only once."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from sascf.storage.digests import file_digest
from sascf.storage.files import write_text


class Memo:
    """A JSON file of results that can be worked out again. Losing it costs only time."""

    def __init__(self, file: Path) -> None:
        self._file, self._changed = file, False

    @cached_property
    def _entries(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except OSError, ValueError, TypeError:
            return {}

    def get(self, key: str) -> Any:
        return self._entries.get(key)

    def put(self, key: str, value: object) -> None:
        self._entries[key], self._changed = value, True

    def save(self) -> None:
        if self._changed:
            write_text(self._file, json.dumps(self._entries))
            self._changed = False


class Checksums(Memo):
    def of(self, path: Path) -> str:
        """The file's SHA-256."""
        return self.known(path) or self._compute(path)

    def known(self, path: Path) -> str | None:
        """The same, if the file need not be read for it."""
        stamp, checksum = self.get(_key(path)) or (None, None)
        return checksum if stamp == _stamp(path) else None

    def keep_only(self, paths: Iterable[Path]) -> None:
        for key in self._entries.keys() - set(map(_key, paths)):
            del self._entries[key]

    def _compute(self, path: Path) -> str:
        stamp = _stamp(path)  # taken first, so that a write during the reading shows next time
        checksum = file_digest(path)
        self.put(_key(path), (stamp, checksum))
        return checksum


class Memos:
    """Opens each memo once, and saves them all together."""

    def __init__(self) -> None:
        self._plain: dict[Path, Memo] = {}
        self._checksums: dict[Path, Checksums] = {}

    def plain(self, file: Path) -> Memo:
        return self._plain.setdefault(file, Memo(file))

    def checksums(self, file: Path) -> Checksums:
        return self._checksums.setdefault(file, Checksums(file))

    def save(self) -> None:
        for memo in (*self._plain.values(), *self._checksums.values()):
            memo.save()


def _stamp(path: Path) -> list[int]:
    """The change time catches a copy that keeps the old size and modification time."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _key(path: Path) -> str:
    return str(path.absolute())
