"""Reading another detector's scores: a table with a score column, as ASVspoof 5's, or bare lines, as AASIST's."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sascf.errors import SascfError
from sascf.storage.files import atomic
from sascf.storage.numbers import decimal_mark, is_number_like, to_number
from sascf.storage.tables import SEPARATORS, open_text, plain

_KEY = re.compile(r"SAS_([0-9a-f]{16})", re.IGNORECASE)
_FOLDERS, _PART_OF_A_NAME = r"(.*[/\\])?", r"[\w.-]*"
_KEY_CELL = re.compile(_FOLDERS + _PART_OF_A_NAME + _KEY.pattern + _PART_OF_A_NAME, re.IGNORECASE)
_SCORE_NAMES = ("cm-score", "cm_score", "score")
_SPACES = " "  # as a separator, any run of spaces and tabs


class _Entry(NamedTuple):
    line: int
    key: str
    score: str


class _Header(NamedTuple):
    line: int
    width: int
    score_column: int


def read_scores(path: Path, known: Container[str], decimal: str | None = None) -> dict[str, float]:
    """Each key's score. A key may be part of a file's path. `decimal` is the decimal mark, if the user named it."""
    entries = list(_entries(path))
    mark = decimal or decimal_mark(entry.score for entry in entries)
    scores: dict[str, float] = {}
    for line, key, text in entries:
        if key not in known:
            raise SascfError(f"{path}, line {line}: the dataset has no key {key}. Score the files of its export.")
        if key in scores:
            raise SascfError(f"{path}, line {line}: {key} has a second score. Keep one.")
        scores[key] = to_number(text, mark, grouped=decimal is not None)
        if not math.isfinite(scores[key]):
            remedy = "Correct it, or name the decimal mark with --decimal" if is_number_like(text) else "Correct it"
            raise SascfError(f"{path}, line {line}: '{text}' is not a finite score. {remedy}.")
    return scores


def _entries(path: Path) -> Iterator[_Entry]:
    """The first line with a key shows the separator. Above it may be titles, and a header that names the score."""
    with open_text(path) as file:
        lines = file.read().split("\n")
        first = next((place for place, line in enumerate(lines) if _KEY.search(line)), None)
        if first is None:
            raise SascfError(f"{path} holds no scores. Each line needs a key of the dataset (SAS_...), and its score.")
        separator = _separator(lines[first], above=lines[:first])
        header = _header(lines[: first + 1], separator)
        start = header.line if header else first
        for number, line in enumerate(lines[start:], start + 1):
            cells = _cells(line, separator)
            if any(cells):
                place = f"{path}, line {number}"
                score = _named_cell(cells, header, place) if header else _only_number(cells, place)
                match = _KEY.search(line)
                yield _Entry(number, f"SAS_{match[1].lower()}" if match else cells[0], score)


def _separator(line: str, above: list[str]) -> str:
    """The one that leaves the key, or its file's path, in a cell of its own. A decimal comma does not."""
    if "\t" in line.strip() and not any("\t" in each.strip() for each in above):  # tabs and spaces may be mixed
        return _SPACES
    for separator in SEPARATORS:
        cells = _cells(line, separator)
        if len(_filled(cells)) > 1 and any(_KEY_CELL.fullmatch(cell) for cell in cells):
            return separator
    return _SPACES


def _header(lines: list[str], separator: str) -> _Header | None:
    """The last of `lines` is the first with a key. A title with the word "score" hardly lines up with that one."""
    example = _cells(lines[-1], separator)
    for number in range(len(lines) - 1, 0, -1):
        names = [plain(name) for name in _cells(lines[number - 1], separator)]
        column = next((names.index(name) for name in _SCORE_NAMES if name in names), None)
        if column is None or len(_filled(names)) < 2:
            continue
        if separator != _SPACES or (len(names) == len(example) and not _KEY.search(example[column])):
            return _Header(number, len(names), column)
    return None


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _named_cell(cells: list[str], header: _Header, place: str) -> str:
    if any(cells[header.width :]):
        raise SascfError(f"{place}: there are more cells than the header has names. Quote cells that hold a separator.")
    return cells[header.score_column] if header.score_column < len(cells) else ""


def _only_number(cells: list[str], place: str) -> str:
    """Or else the last cell, for the message that it is no score."""
    numbers = [cell for cell in cells if is_number_like(cell) or cell.lower().lstrip("+-") in ("nan", "inf")]
    if len(numbers) > 1:
        raise SascfError(f"{place}: which number is the score? Add a header that names it 'score'.")
    return (numbers or cells)[-1]


def write_scores(path: Path, clips: pd.DataFrame) -> None:
    """Each clip's `key` and `score`, as ASVspoof 5 takes them."""
    with atomic(path) as partial:
        columns = {"sep": "\t", "columns": ["key", "score"], "header": ["filename", "cm-score"]}
        clips.to_csv(partial, **columns, index=False, float_format="%.6f", lineterminator="\n")
