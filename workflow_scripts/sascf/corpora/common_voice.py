"""Common Voice: each language has one folder of `clips`, and `validated.tsv` beside it says who speaks."""

import csv
from collections import Counter
from itertools import islice
from pathlib import Path

from sascf.errors import SascfError
from sascf.seeding import grouped
from sascf.storage.tables import find_header, open_text, plain

_TABLE = "validated.tsv"
_COLUMNS = ("client_id", "path")


def speakers_of(files: list[str], root: Path, skipped: Counter[str]) -> dict[str, str | None]:
    """The speaker of each file that is a Common Voice clip, or None if it is not validated. Others are absent."""
    by_folder = grouped((file.rpartition("/")[0], file) for file in files)
    speakers: dict[str, str | None] = {}
    for folder, clips in by_folder.items():
        table = _table_beside(root / folder, clips)
        if table is None:
            continue
        validated = _read_speakers(table)
        for clip in clips:
            speakers[clip] = validated.pop(_stem(clip), None)
        if validated:
            skipped[f"in {_TABLE}, but not on disk"] += len(validated)
    return speakers


def _table_beside(folder: Path, clips: list[str]) -> Path | None:
    if folder.name.lower() != "clips":
        return None
    tables = [path for path in folder.parent.iterdir() if path.name.lower() == _TABLE]
    if not tables and any(_stem(clip).startswith("common_voice_") for clip in clips):
        raise SascfError(f"{folder} holds Common Voice clips, but nothing says who speaks. Put {_TABLE} beside it.")
    return tables[0] if tables else None


def _read_speakers(table: Path) -> dict[str, str]:
    """By clip. Each line is parsed alone: the published tables leave quotation marks in sentences unpaired."""
    header = find_header(table, set(_COLUMNS).issubset)
    if header is None:
        raise SascfError(f"{table} has no header with the columns {', '.join(_COLUMNS)}. Restore that header.")
    speaker_column, clip_column = (list(map(plain, header.names)).index(name) for name in _COLUMNS)
    speakers: dict[str, str] = {}
    with open_text(table) as file:
        for number, line in enumerate(islice(file, header.line, None), header.line + 1):
            cells = next(csv.reader([line], delimiter=header.separator, skipinitialspace=True))
            cells += [""] * (len(header.names) - len(cells))
            speaker, clip = cells[speaker_column].strip().lower(), cells[clip_column].strip()
            if not clip or plain(clip) == "path":  # tables that were joined repeat the header
                continue
            if not speaker:
                raise SascfError(f"{table}, line {number}: {clip} has no client_id. Restore it, or delete the line.")
            if speakers.setdefault(_stem(clip), speaker) != speaker:
                raise SascfError(f"{table}, line {number}: {clip} was given another client_id before. Keep one.")
    return speakers


def _stem(file: str) -> str:
    """Early releases leave out the extension, and people convert the clips to WAV."""
    name = file.replace("\\", "/").rpartition("/")[2]
    return name.partition(".")[0].lower()
