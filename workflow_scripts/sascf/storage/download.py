"""Downloads that resume, retry, check their digest, and appear only when whole."""

from __future__ import annotations

import shutil
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.digests import file_digest
from sascf.storage.files import atomic

ATTEMPTS = 5  # in a row without progress
FIRST_PAUSE_S = 0.5


@dataclass(frozen=True)
class Remote:
    """A published file. `name` is its path in the local folder and, if `zipped`, in the archive at `url`."""

    name: str
    url: str
    digest: str | None = None
    algorithm: str = "sha256"
    zipped: bool = False


def fetch_missing(remotes: tuple[Remote, ...], folder: Path) -> None:
    """Download what `folder` lacks. Files that are already there are the user's, and are left alone."""
    archives = set()
    for remote in remotes:
        target = folder / remote.name
        if target.exists():
            continue
        remedy = f"put {f'{remote.name} from ' if remote.zipped else ''}{remote.url} at {target}"
        if not remote.zipped:
            _download(remote, target, remedy)
            continue
        archive = folder / f".{remote.url.rpartition('/')[2]}"
        archives.add(archive)
        if not archive.exists():
            _download(remote, archive, remedy)
        try:
            with zipfile.ZipFile(archive) as zipped, atomic(target) as partial, partial.open("wb") as file:
                shutil.copyfileobj(zipped.open(remote.name), file)
        except (zipfile.BadZipFile, KeyError) as error:
            archive.unlink()
            raise SascfError(f"{remote.url} is damaged or lacks {remote.name}. Run again, or {remedy}") from error
    for archive in archives:
        archive.unlink()


def _download(remote: Remote, target: Path, remedy: str) -> None:
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.download")
    with FileLock(target.with_name(f".{target.name}.lock")):  # builds may share a weights folder
        if target.exists():
            return
        _transfer_with_retries(remote.url, partial, remedy)
        if remote.digest and (found := file_digest(partial, remote.algorithm)) != remote.digest:
            partial.unlink()
            raise SascfError(
                f"{remote.url} arrived with {remote.algorithm} {found} instead of {remote.digest}, and was discarded. "
                f"Run again, or {remedy}"
            )
        partial.replace(target)


def _transfer_with_retries(url: str, partial: Path, remedy: str) -> None:
    import requests

    failures, furthest = 0, 0
    while True:
        try:
            return _transfer(url, partial)
        except requests.RequestException as error:
            size = partial.stat().st_size if partial.exists() else 0
            failures, furthest = (1 if size > furthest else failures + 1), max(size, furthest)
            status = None if error.response is None else error.response.status_code
            if failures == ATTEMPTS or status in (401, 403, 404, 410):
                cause = f"HTTP {status}" if status else "no connection"
                raise SascfError(
                    f"Could not download {url} ({cause}). On a machine without network, {remedy}"
                ) from error
            time.sleep(FIRST_PAUSE_S * 2 ** (failures - 1))


def _transfer(url: str, partial: Path) -> None:
    import requests
    from tqdm import tqdm

    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=(15, 60)) as response:
        if response.status_code == 416:  # what we have is no prefix of the file
            partial.unlink()
        response.raise_for_status()
        have = have if response.status_code == 206 else 0
        total = have + int(response.headers.get("Content-Length", 0))
        name = url.rpartition("/")[2]
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(desc=name, initial=have, total=total or None, unit="B", unit_scale=True, mininterval=2) as bar,
        ):
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))
