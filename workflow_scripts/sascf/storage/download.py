"""Published files, fetched so that each appears only when whole and checked."""

import os
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.digests import file_digest
from sascf.storage.locks import locked

LOCK = ".download.lock"  # builds may share a folder
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError)


@dataclass(frozen=True)
class HubFile:
    """A file in a model's repository on the Hugging Face Hub."""

    repository: str
    path: str
    revision: str


@dataclass(frozen=True)
class Remote:
    """A published file. `name` is its path in the local folder and, if `zipped`, in the archive at `url`."""

    name: str
    url: str
    digest: str | None = None
    algorithm: str = "sha256"
    zipped: bool = False
    hub: HubFile | None = None  # if set, huggingface_hub fetches it, and `url` only tells people where it is


def on_hub(name: str, file: HubFile, digest: str | None = None) -> Remote:
    url = f"https://huggingface.co/{file.repository}/resolve/{file.revision}/{file.path}"
    return Remote(name, url, digest, hub=file)


def fetch_missing(remotes: tuple[Remote, ...], folder: Path) -> None:
    """Download what `folder` lacks. Files that are already there are the user's, and are left alone."""
    for remote in remotes:
        _refuse_impostor(folder / remote.name)
    if all((folder / remote.name).exists() for remote in remotes):
        return
    with locked(folder / LOCK):
        for remote in remotes:
            target = folder / remote.name
            if target.exists():
                continue
            if remote.zipped:
                _extract(remote, _archive_of(remote, folder), target)
            else:
                download(remote, target, remedy=f"put {remote.url} at {target}")
        for remote in remotes:
            if remote.zipped:
                _archive_of(remote, folder).unlink(missing_ok=True)


def download(remote: Remote, target: Path, *, remedy: str) -> None:
    """Fetch one file, while holding its folder's lock. `remedy` says how to do it by hand."""
    from sascf.storage.transfer import TransferFailed, transfer

    partial = _partial_of(target)
    try:
        if remote.hub:
            shutil.copyfile(_in_hub_cache(remote, remote.hub), partial)
        else:
            transfer(remote.url, partial, Path(remote.url if remote.zipped else remote.name).name)
    except TransferFailed as failure:
        raise SascfError(f"Could not download {remote.url} ({failure}). Run again, or {remedy}") from failure
    if fault := _fault_of(partial, remote):
        partial.unlink()
        raise SascfError(f"{remote.url} arrived {fault}, and was discarded. Run again, or {remedy}")
    _put_in_place(partial, target)


def _in_hub_cache(remote: Remote, file: HubFile) -> Path:
    """The file in huggingface_hub's cache, downloaded if need be. That library reads HF_TOKEN and HF_ENDPOINT."""
    import huggingface_hub

    from sascf.storage.transfer import TransferFailed, version

    pinned = huggingface_hub.try_to_load_from_cache(file.repository, file.path, revision=file.revision)
    latest = huggingface_hub.try_to_load_from_cache(file.repository, file.path)
    for cached in (pinned, latest) if remote.digest else (pinned,):  # a digest vouches for any revision
        if isinstance(cached, str) and not _fault_of(Path(cached), remote):
            return Path(cached)
    try:
        downloaded = huggingface_hub.hf_hub_download(
            file.repository,
            file.path,
            revision=file.revision,
            force_download=isinstance(pinned, str),  # the cache's copy is bad
            library_name="sascf",
            library_version=version(),
        )
    except Exception as error:  # each of its transports has errors of its own
        raise TransferFailed(_hub_cause(error)) from error
    return Path(downloaded)


def _hub_cause(error: BaseException) -> str:
    from huggingface_hub import constants, errors

    from sascf.storage.transfer import WEB_PAGE

    if isinstance(error, errors.LocalEntryNotFoundError | ValueError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, and the Hub's cache lacks the file"
    if isinstance(error, errors.FileMetadataError):
        return f"{constants.ENDPOINT} does not answer as the Hub does; perhaps {WEB_PAGE}"
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        return f"HTTP {status}" + ("; log in, or check HF_TOKEN" if status in (401, 403, 429) else "")
    if isinstance(error, OSError) and error.strerror:
        return f"{constants.HF_HUB_CACHE}: {error.strerror}; HF_HUB_CACHE can name another folder"
    return f"no connection to {constants.ENDPOINT}: {error}"


def _extract(remote: Remote, archive: Path, target: Path) -> None:
    remedy = f"put {remote.name} from {remote.url} at {target}"
    if not archive.exists():
        download(remote, archive, remedy=remedy)
    partial = _partial_of(target)
    try:
        with zipfile.ZipFile(archive) as zipped, zipped.open(remote.name) as member, partial.open("wb") as file:
            shutil.copyfileobj(member, file)
    except (*DAMAGED_ZIP, KeyError) as error:
        archive.unlink()
        partial.unlink(missing_ok=True)
        raise SascfError(f"{remote.url} is damaged or lacks {remote.name}. Run again, or {remedy}") from error
    _put_in_place(partial, target)


def _archive_of(remote: Remote, folder: Path) -> Path:
    return folder / f".{Path(remote.url).name}"


def _partial_of(target: Path) -> Path:
    """A hidden name that is the same in every run, so that the next one finds what a killed one left."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name.removeprefix('.')}.download")


def _put_in_place(partial: Path, target: Path) -> None:
    if os.path.lexists(target):  # the user put it there meanwhile
        partial.unlink()
        return
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(target)


def _fault_of(path: Path, remote: Remote) -> str | None:
    """What is wrong with a download, to follow "arrived"."""
    if not path.stat().st_size:
        return "empty"
    if impostor := _impostor(path):
        return f"as {impostor}"
    if remote.digest and (found := file_digest(path, remote.algorithm)) != remote.digest:
        return f"with {remote.algorithm} {found} instead of {remote.digest}"
    return None


def _impostor(path: Path) -> str | None:
    """What failed downloads leave in a file's place. No weights, config or archive starts like these."""
    with path.open("rb") as file:
        start = file.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith((b"<!doctype", b"<html", b"<head", b"<body", b"<meta", b"<script", b"<!--", b"<?xml")):
        return "a web page"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer"
    return None


def _refuse_impostor(path: Path) -> None:
    """Nothing shows who saved it, so it is for the user to delete."""
    if path.is_symlink() and not path.exists():
        raise SascfError(f"{path} is a link to a file that is missing. Restore that file, or delete the link.")
    if path.is_file() and (impostor := _impostor(path)):
        raise SascfError(f"{path} is {impostor}, not the published file. Delete it, and run again to download it.")
