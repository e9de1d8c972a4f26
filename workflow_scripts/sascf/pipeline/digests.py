"""Digests of weights and voices, remembered by size and time so that a dry run does not read gigabytes."""

from __future__ import annotations

from pathlib import Path

from sascf.storage.digests import file_digest
from sascf.storage.download import Remote, fetch_missing
from sascf.storage.files import read_json, write_json

PUBLISHED = "published"


class Digests:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "digests.json"
        self._known: dict[str, tuple[int, int, str]] = read_json(self._file) if self._file.exists() else {}

    def of(self, path: Path) -> str | None:
        """For a missing file, the digest that it last had: deleting weights outdates nothing."""
        known = self._known.get(str(path))
        if path.is_file():
            status = path.stat()
            if not known or tuple(known[:2]) != (status.st_size, status.st_mtime_ns):
                known = self._known[str(path)] = (status.st_size, status.st_mtime_ns, file_digest(path))
        return known[2] if known else None

    def save(self) -> None:
        write_json(self._file, self._known)

    def identities(self, remotes: tuple[Remote, ...], folder: Path) -> list[str]:
        """What tells these weights from others. It is the same before and after their download."""
        downloaded = self._downloaded(folder)
        digests = [(self.of(folder / remote.name), remote) for remote in remotes]
        return [
            PUBLISHED if digest is None or digest in (remote.digest, downloaded.get(remote.name)) else digest
            for digest, remote in digests
        ]

    def fetch(self, remotes: tuple[Remote, ...], folder: Path) -> None:
        """Download what is missing, and remember what came, since some publishers state no digest."""
        missing = [remote.name for remote in remotes if not (folder / remote.name).exists()]
        try:
            fetch_missing(remotes, folder)
        finally:
            arrived = {name: self.of(folder / name) for name in missing if (folder / name).exists()}
            write_json(self._record(folder), arrived | self._downloaded(folder))

    def describe(self, remotes: tuple[Remote, ...], folder: Path) -> list[dict[str, object]]:
        """For the card. `published` is None where the publisher's digest is unknown."""
        digests = [(self.of(folder / remote.name), remote) for remote in remotes]
        return [
            {"file": remote.name, "sha256": digest, "published": digest == remote.digest if remote.digest else None}
            for digest, remote in digests
        ]

    def _record(self, folder: Path) -> Path:
        return self._folder / f"{folder.name}.downloaded.json"

    def _downloaded(self, folder: Path) -> dict[str, str | None]:
        return read_json(self._record(folder)) if self._record(folder).exists() else {}
