"""Reading another detector's scores: a table with a score column, as ASVspoof 5's, or bare lines, as AASIST's."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Container, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sascf.errors import SascfError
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
    """The first line with a key shows the separator. Above it may be titles, and last of all a header."""
    with open_text(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip(f'{SEPARATORS} "\n'))
        header = ""
        for first in lines:
            if _KEY.search(first[1]):
                break
            header = first[1]
        else:
            raise SascfError(f"{path} holds no scores. Each line needs a key of the dataset (SAS_...), and its score.")
        separator = _separator(first[1], header)
        names = [plain(name) for name in _cells(header, separator)]
        column = next((names.index(name) for name in _SCORE_NAMES if name in names), None)
        if len(_filled(names)) < 2:  # a title
            column = None
        for number, line in chain([first], lines):
            cells = _cells(line, separator)
            match = _KEY.search(line)
            key = f"SAS_{match[1].lower()}" if match else cells[0]
            place = f"{path}, line {number}"
            score = _only_number(cells, place) if column is None else _named_cell(cells, names, column, place)
            yield _Entry(number, key, score)


def _separator(line: str, header: str) -> str:
    """The one that leaves the key, or its file's path, in a cell of its own. A decimal comma does not."""
    if "\t" in line.strip() and "\t" not in header:  # tabs and spaces may be mixed
        return _SPACES
    for separator in SEPARATORS:
        cells = _cells(line, separator)
        if len(_filled(cells)) > 1 and any(_KEY_CELL.fullmatch(cell) for cell in cells):
            return separator
    return _SPACES


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _named_cell(cells: list[str], names: list[str], column: int, place: str) -> str:
    if any(cells[len(names) :]):
        raise SascfError(f"{place}: there are more cells than the header has names. Quote cells that hold a separator.")
    return cells[column] if column < len(cells) else ""


def _only_number(cells: list[str], place: str) -> str:
    """Or else the last cell, for the message that it is no score."""
    numbers = [cell for cell in cells if is_number_like(cell) or cell.lower().lstrip("+-") in ("nan", "inf")]
    if len(numbers) > 1:
        raise SascfError(f"{place}: which number is the score? Add a header that names it 'score'.")
    return (numbers or cells)[-1]
