"""The lines of a score file: a table with a score column as ASVspoof 5's, bare lines as AASIST's, or JSON lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sascf.errors import SascfError
from sascf.evaluation.keys import Keys
from sascf.storage.numbers import is_number_like
from sascf.storage.tables import SEPARATORS, open_text, plain, unmarked

_OUR_KEY = re.compile(r"SAS_([0-9a-f]{16})", re.IGNORECASE)  # known by its form, wherever it stands
_FOLDERS, _PART_OF_A_NAME = r"(.*[/\\])?", r"[\w.-]*"
_OUR_KEY_CELL = re.compile(_FOLDERS + _PART_OF_A_NAME + _OUR_KEY.pattern + _PART_OF_A_NAME, re.IGNORECASE)
_KEY_NAMES = ("filename", "file", "key", "path", "file_name", "utt_id", "utt")
_SCORE_NAMES = ("cm-score", "cm_score", "score")
_SPACES = " "  # as a separator, any run of spaces and tabs
_TITLE_LINES = 100  # how far down the header may be
_LONGEST_LINE = 10_000


class Line(NamedTuple):
    number: int
    name: str
    position: int | None  # of the clip that it names
    score: str | None  # None where `sascf detect` had none
    unreadable: bool = False  # `sascf detect` could not read the audio


class _Header(NamedTuple):
    line: int
    names: list[str]
    score_column: int


def score_lines(path: Path, keys: Keys) -> Iterator[Line]:
    with open_text(path) as file:
        lines = _filled_lines(file, path)
        above: list[tuple[int, str]] = []
        has_tabs = False
        for first in lines:
            if not above and first[1].lstrip().startswith("{"):
                yield from _json_lines(chain([first], lines), keys, path)
                return
            if separator := _separator(first[1], keys, has_tabs):
                yield from _table_lines(above, first, lines, separator, keys, path)
                return
            above.append(first)
            has_tabs = has_tabs or "\t" in first[1].strip()
    raise SascfError(
        f"{path} holds no scores of these clips. Each line needs a key or path, such as {keys.example}, and its score."
    )


def _filled_lines(file: Iterable[str], path: Path) -> Iterator[tuple[int, str]]:
    for number, text in enumerate(file, 1):
        if len(text) > _LONGEST_LINE:
            raise SascfError(
                f"{path}, line {number} is over {_LONGEST_LINE:,} characters long. Give each score a line."
            )
        if not text.isspace():
            yield number, text


def _json_lines(lines: Iterable[tuple[int, str]], keys: Keys, path: Path) -> Iterator[Line]:
    """As `sascf detect --json` writes them. Those of single blocks, which have a `start`, are passed over."""
    for number, text in lines:
        try:
            record = json.loads(text)
            name, score = str(next(record[name] for name in _KEY_NAMES if name in record)), record["score"]
        except (ValueError, TypeError, LookupError, StopIteration, RecursionError) as error:
            raise SascfError(
                f"{path}, line {number} is not a JSON object with a file and a score, as `sascf detect --json` writes. "
                "Correct or remove it."
            ) from error
        if "running_score" not in record:
            yield Line(number, name, keys.find(name), None if score is None else str(score), "error" in record)


def _table_lines(
    above: list[tuple[int, str]],
    first: tuple[int, str],
    below: Iterable[tuple[int, str]],
    separator: str,
    keys: Keys,
    path: Path,
) -> Iterator[Line]:
    """`first` is the first line with a key. Above it may be titles, a header, and scores of unknown clips."""
    example = _cells(first[1], separator)
    header = _header(above[:_TITLE_LINES], example, separator)
    key_column = _key_column(example, header, keys, f"{path}, line {first[0]}")
    if header:
        earlier = [line for line in above if line[0] > header.line]
    else:
        earlier = [line for line in above if _is_like(_cells(line[1], separator), example, key_column)]
    for number, text in chain(earlier, [first], below):
        if not any(cells := _cells(text, separator)):
            continue
        place = f"{path}, line {number}"
        name = unmarked(cells[key_column]) if key_column < len(cells) else ""
        position = keys.find(name)
        if position is None and (match := _OUR_KEY.search(text)):
            name = f"SAS_{match[1].lower()}"
            position = keys.find(name)
        if position is None and separator == _SPACES and (position := keys.find(_before_last_word(text))) is not None:
            yield Line(number, _before_last_word(text), position, cells[-1])
        elif header:
            yield Line(number, name, position, _named_cell(cells, header, place))
        else:
            others = [cell for column, cell in enumerate(cells) if column != key_column or cell != name]
            yield Line(number, name, position, _only_number(others, place))


def _is_like(cells: list[str], example: list[str], key_column: int) -> bool:
    """Whether a line is some clip's and no title: its numbers are where the example's are, and its key is no word."""
    has_same_numbers = list(map(_is_meant_as_number, cells)) == list(map(_is_meant_as_number, example))
    return has_same_numbers and bool(re.search(r"[\d_/]|\w\.\w", cells[key_column]))


def _before_last_word(text: str) -> str:
    """A name that holds spaces itself."""
    return text.strip().rsplit(maxsplit=1)[0]


def _is_key(cell: str, keys: Keys) -> bool:
    return bool(_OUR_KEY_CELL.fullmatch(cell)) or keys.find(unmarked(cell)) is not None


def _separator(text: str, keys: Keys, tabs_above: bool) -> str | None:
    """The one that leaves a key, or its file's path, in a cell of its own. A decimal comma does not."""
    mixed_blanks = _SPACES if "\t" in text.strip() and not tabs_above else ""
    for separator in (*mixed_blanks, *(each for each in SEPARATORS if each in text), _SPACES):
        cells = list(filter(None, _cells(text, separator)))
        if any(_is_key(cell, keys) for cell in cells) and any(map(_is_meant_as_number, cells)) and len(cells) > 1:
            return separator
    for separator in SEPARATORS:  # the score is at fault, which the line's own message will say
        if separator in text and any(map(_OUR_KEY_CELL.fullmatch, _cells(text, separator))):
            return separator
    return _SPACES if _OUR_KEY.search(text) or keys.find(_before_last_word(text)) is not None else None


def _header(above: list[tuple[int, str]], example: list[str], separator: str) -> _Header | None:
    """A title with the word "score" hardly lines up with the `example`, which is the first line with a key."""
    for number, text in reversed(above):
        names = [plain(name) for name in _cells(text, separator)]
        column = next((names.index(name) for name in _SCORE_NAMES if name in names), None)
        if column is None or len(list(filter(None, names))) < 2:
            continue
        if separator != _SPACES or (len(names) == len(example) and _is_meant_as_number(example[column])):
            return _Header(number, names, column)
    return None


def _key_column(example: list[str], header: _Header | None, keys: Keys, place: str) -> int:
    """Where files are named by numbers, a row's number or a score can look like a key too."""
    fitting = [column for column, cell in enumerate(example) if _is_key(cell, keys)]
    if header:
        fitting = [column for column in fitting if column != header.score_column]
        named = [column for column, name in enumerate(header.names) if column in fitting and name in _KEY_NAMES]
        fitting = named or fitting
    fitting = [column for column in fitting if not is_number_like(example[column])][:1] or fitting
    if len(fitting) > 1 and (header or len(example) > 2):
        raise SascfError(f"{place}: which number is the key? Add a header that names 'file' and 'score'.")
    return fitting[0] if fitting else 0


def _cells(text: str, separator: str) -> list[str]:
    if separator == _SPACES:
        text = " ".join(text.split())
    cells = (
        next(csv.reader([text], delimiter=separator, skipinitialspace=True)) if '"' in text else text.split(separator)
    )
    return [cell.strip() for cell in cells]


def _named_cell(cells: list[str], header: _Header, place: str) -> str:
    if any(cells[len(header.names) :]):
        raise SascfError(f"{place}: there are more cells than the header has names. Quote cells that hold a separator.")
    return cells[header.score_column] if header.score_column < len(cells) else ""


def _is_meant_as_number(cell: str) -> bool:
    return is_number_like(cell) or cell.lower().lstrip("+-") in ("nan", "inf")


def _only_number(cells: list[str], place: str) -> str:
    """Or else the last cell, for the message that it is no score."""
    numbers = list(filter(_is_meant_as_number, cells))
    if len(numbers) > 1:
        raise SascfError(f"{place}: which number is the score? Add a header that names it 'score'.")
    return (numbers or cells or [""])[-1]
