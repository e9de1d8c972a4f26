"""Listing, fingerprinting and safely writing files."""

from __future__ import annotations

import csv
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# What libsndfile reads, without extensions that mostly mean something else (.mat, .raw).
_SUFFIXES = (
    ".8svx .aif .aifc .aiff .au .avr .bwf .caf .flac .htk .ircam .mp2 .mp3 .nist .oga .ogg .opus .paf .pvf .rf64 .sds "
    ".sf .snd .sph .svx .voc .w64 .wav .wave .wve .xi"
)
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())
PARTIAL_SUFFIX = ".partial"


def is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir() and not is_litter(entry.name))


def list_audio(root: Path, suffixes: frozenset[str] = AUDIO_SUFFIXES) -> list[str]:
    """Audio files at any depth, as sorted relative POSIX paths. Linked folders are followed, each once."""
    found, seen = [], set()
    for folder, names, files in os.walk(root, followlinks=True, onerror=_raise):
        real = os.path.realpath(folder)
        if real in seen:
            names.clear()
            continue
        seen.add(real)
        names[:] = sorted(name for name in names if not is_litter(name))
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        found += [
            prefix + name for name in files if not is_litter(name) and name[name.rfind(".") :].lower() in suffixes
        ]
    return sorted(found)


def _raise(error: OSError) -> None:
    raise error


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def digest_of(*values: object) -> str:
    """A SHA-256 of plain values that is the same on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")  # a killed run's job may still be writing
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def read_csv(path: Path) -> list[list[str]]:
    """The rows of a table that `write_csv` wrote, without its header."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]
