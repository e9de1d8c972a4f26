"""Reading delimited text as people and spreadsheets save it."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from sascf.errors import SascfError

LARGEST_BYTES = 1 << 30
_SEPARATORS = "\t;,|"
_TITLE_LINES = 100  # how far down the header may be


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # counted from 1


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    if path.stat().st_size > LARGEST_BYTES:
        raise SascfError(
            f"{path} is larger than the limit of {LARGEST_BYTES >> 30} GB. Check that it is the right file."
        )
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except (UnicodeDecodeError, csv.Error) as error:
        raise SascfError(f"{path} is not a table in UTF-8 text. Save it as 'CSV UTF-8'.") from error


def plain(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return name.strip().lower().replace(" ", "_")


def find_header(path: Path, accept: Callable[[list[str]], bool]) -> Header | None:
    """The first line that, at some separator, has acceptable `plain` names."""
    with open_text(path) as file:
        for number, line in enumerate(islice(file, _TITLE_LINES), 1):
            for separator in _SEPARATORS:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if accept([plain(name) for name in names]):
                    return Header([name.strip() for name in names], separator, number)
    return None


def rows_under(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and stripped cells, as many as the header has names. Empty rows are skipped."""
    width = len(header.names)
    with open_text(path) as file:
        reader = csv.reader(islice(file, header.line, None), delimiter=header.separator, skipinitialspace=True)
        for row in reader:
            cells, line = [cell.strip() for cell in row], header.line + reader.line_num
            if any(cells[width:]):
                raise SascfError(
                    f"{path}, line {line}: there are more cells than columns. Quote cells that hold a separator."
                )
            if any(cells):
                yield line, cells[:width] + [""] * (width - len(cells))


def read_table(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    """The rows under the first header that has all of `columns`, keyed by `plain` name."""
    if not (header := find_header(path, set(columns).issubset)):
        raise SascfError(f"{path} has no header with the columns {', '.join(columns)}. Restore that header.")
    return [dict(zip(map(plain, header.names), cells, strict=True)) for _, cells in rows_under(path, header)]
