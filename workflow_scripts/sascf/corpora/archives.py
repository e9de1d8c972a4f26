"""Fetching a corpus that is published as zip files. No file of the user's is replaced or deleted."""

import os
import shutil
import sys
import zipfile
from pathlib import Path, PurePosixPath

from sascf.errors import SascfError
from sascf.storage.download import DAMAGED_ZIP, LOCK, Remote, download
from sascf.storage.locks import locked

_UNPACKING = ".unpacking"  # the one file that is being written


def download_archives(archives: tuple[Remote, ...], folder: Path) -> None:
    """Fetch and unpack one archive at a time. A marker follows each, so an interrupted download goes on.

    An archive that lies in `folder` under its published name is the user's: it is unpacked, and stays.
    """
    with locked(folder / LOCK):
        for archive in archives:
            theirs, ours = folder / archive.name, folder / f".{archive.name}"
            unpacked = folder / f".{archive.name}.unpacked"
            if not unpacked.exists():
                if not theirs.exists() and not ours.exists():
                    download(archive, ours, remedy=f"put {archive.url} at {theirs}")
                _unpack(theirs if theirs.exists() else ours, folder)
                unpacked.touch()
            ours.unlink(missing_ok=True)


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.infolist():
                name = PurePosixPath(member.filename)
                if name.is_absolute() or ".." in name.parts:
                    raise SascfError(f"{archive} holds {name}, which lies outside its folder. Use the published file.")
                if not member.is_dir():
                    _unpack_member(zipped, member, folder)
    except DAMAGED_ZIP as error:
        raise SascfError(f"{archive} is damaged. Delete it to download it again.") from error


def _unpack_member(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
    target = folder / member.filename
    if os.path.lexists(target):
        if not _is_start_of(target, zipped, member):
            print(f"Kept {target}, which differs from the published file.", file=sys.stderr)
            return
        if target.stat().st_size == member.file_size or target.is_symlink():
            return
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipped.open(member) as source, (folder / _UNPACKING).open("wb") as partial:
        shutil.copyfileobj(source, partial)
    shutil.move(folder / _UNPACKING, target)


def _is_start_of(path: Path, zipped: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Whether the file is all of the member, or what an interrupted unzip left of it. Completing that loses nothing."""
    if not path.is_file():
        return False
    with path.open("rb") as file, zipped.open(member) as published:
        while block := file.read(1 << 20):
            if block != published.read(len(block)):
                return False
    return True
