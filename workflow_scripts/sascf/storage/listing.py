"""Listing the files in users' folders."""

from __future__ import annotations

import os
from pathlib import Path

_SUFFIXES = (
    ".8svx .aif .aifc .aiff .au .avr .bwf .caf .flac .htk .ircam .mp2 .mp3 .nist .oga .ogg .opus .paf .pvf .rf64 .sds "
    ".sf .snd .sph .svx .voc .w64 .wav .wave .wve .xi"
)

AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())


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
