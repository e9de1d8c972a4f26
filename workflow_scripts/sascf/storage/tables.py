"""Delimited text: our own CSV files, and tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from sascf.errors import SascfError
from sascf.storage.files import write_text

LARGEST_BYTES = 1 << 30
SEPARATORS = "\t;,|"
_TITLE_LINES = 100  # how far down the header may be
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first. Text that already
# has such apostrophes gets one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, csv_text(header, rows))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula is marked as text. `read_csv` gives it back unchanged."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # The csv module quotes only its own line ending, but readers also end a row at a carriage return.
    quoting_writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in row)
        (quoting_writer if has_return else writer).writerow(map(marked_as_text, row))
    return text.getvalue()


def read_csv(path: Path) -> list[list[str]]:
    """The rows of a table that `write_csv` wrote, without its header."""
    with path.open(encoding="utf-8", newline="") as file:
        return [[unmarked(cell) for cell in row] for row in islice(csv.reader(file), 1, None)]


def marked_as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def unmarked(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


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


def find_header(path: Path, accept: Callable[[list[str]], bool], *, separators: str = SEPARATORS) -> Header | None:
    """The first line that, at some separator, has acceptable `plain` names."""
    with open_text(path) as file:
        for number, line in enumerate(islice(file, _TITLE_LINES), 1):
            for separator in separators:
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
