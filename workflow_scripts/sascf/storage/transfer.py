"""One file over HTTP: resumed where it stopped, and retried as the server asks."""

import sys
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

ATTEMPTS = 5  # in a row without progress
FIRST_PAUSE_S = 0.5
RATE_LIMIT_PAUSE_S = 60  # if the server names no time
LONGEST_PAUSE_S = 900
WEB_PAGE = "a web page came instead, as from a proxy or a network's sign-in"

_FINAL_STATUSES = (401, 403, 404, 410)


class TransferFailed(Exception):
    """The message is the cause, in a few words."""


def version() -> str:
    try:
        return metadata.version("sascf")
    except metadata.PackageNotFoundError:  # run from a checkout
        return "0"


def transfer(url: str, partial: Path, name: str) -> None:
    """Complete the file at `partial`, which may hold the start from an earlier run. `name` labels the progress."""
    failures, furthest = 0, _size(partial)
    while True:
        try:
            return _continue(url, partial, name)
        except requests.RequestException as error:
            failures = 1 if _size(partial) > furthest else failures + 1
            furthest = max(furthest, _size(partial))
            status = None if error.response is None else error.response.status_code
            cause = f"HTTP {status}" if status else "no connection"
            if failures == ATTEMPTS or status in _FINAL_STATUSES:
                raise TransferFailed(cause) from error
            asked_s = _pause_asked_s(error.response)
            if asked_s > LONGEST_PAUSE_S:
                raise TransferFailed(f"{cause}: the server asks to come back in {asked_s / 60:.0f} minutes") from error
            if asked_s:
                print(f"{name}: the server asks to wait ({cause}). Going on in {asked_s:.0f} s.", file=sys.stderr)
            time.sleep(max(asked_s, FIRST_PAUSE_S * 2 ** (failures - 1)))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _pause_asked_s(response: requests.Response | None) -> float:
    if response is None:
        return 0
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(response.headers["Retry-After"])  # seconds, or a date
    return RATE_LIMIT_PAUSE_S if response.status_code == 429 else 0


def _continue(url: str, partial: Path, name: str) -> None:
    have = _size(partial)
    # Zenodo refuses requests' own user agent, and asks for one that names the program.
    headers = {"User-Agent": f"sascf/{version()} (audio-deepfake dataset builder)", "Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
    with requests.get(url, headers=headers, stream=True, timeout=(15, 60)) as response:
        if have and response.status_code == 416:  # nothing lies beyond what we have
            if response.headers.get("Content-Range", f"*/{have}").endswith(f"*/{have}"):
                return
            partial.unlink()
        response.raise_for_status()
        if response.headers.get("Content-Type", "").lower().startswith("text/html"):
            raise TransferFailed(WEB_PAGE)
        if response.status_code != 206:  # the server starts again from the beginning
            have = 0
        length = response.headers.get("Content-Length", "")
        total = have + int(length) if length.isdecimal() else None
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(desc=name, initial=have, total=total, unit="B", unit_scale=True, mininterval=2) as bar,
        ):
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))
