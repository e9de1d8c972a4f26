"""Fetching a corpus that is published as zip files."""

from __future__ import annotations

import zipfile
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.download import Remote, fetch_missing


def download_archives(archives: tuple[Remote, ...], folder: Path) -> None:
    """Fetch and unpack one archive at a time. A marker follows each, so an interrupted download goes on."""
    for archive in archives:
        unpacked = folder / f".{archive.name}.unpacked"
        if not unpacked.exists():
            fetch_missing((archive,), folder)
            try:
                with zipfile.ZipFile(folder / archive.name) as zipped:
                    zipped.extractall(folder)
            except zipfile.BadZipFile as error:
                raise SascfError(f"{folder / archive.name} is damaged. Delete it to download it again.") from error
            unpacked.touch()
        (folder / archive.name).unlink(missing_ok=True)
