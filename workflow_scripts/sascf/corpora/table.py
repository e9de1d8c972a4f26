"""A table with a row for each recording or segment, as CSV, TSV, Parquet or JSON lines."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.corpora.described import GROUP_COLUMN, Row, listing_of
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Listing
from sascf.errors import SascfError
from sascf.storage.numbers import decimal_mark, to_number
from sascf.storage.table_files import Line, text_rows

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

_TIME_COLUMNS = ("start", "end", "duration")
# Other tools' names for a segment's bounds, whose units vary. Passing them on as extras would use the wrong audio.
_OTHER_BOUNDS = {
    "start": ("offset", "onset", "begin", "start_time", "begin_time"),
    "end": ("stop", "end_time", "stop_time"),
}


def list_table(path: Path, corpus: Corpus) -> Listing:
    if path.is_dir():
        raise SascfError(f"{path} is a folder. Name the table in it, or set corpus to folder, kaldi or lhotse.")
    return listing_of(_Table(path, GROUP_COLUMN[corpus.content]).rows(), path, corpus, Counter())


class _Table:
    def __init__(self, path: Path, group_column: str) -> None:
        self._path, self._required = path, ("path", group_column)

    def rows(self) -> Iterator[Row]:
        for line, cells in text_rows(self._path, self._required):
            _require_known_bounds(cells, line)
            start_s, end_s = self._seconds(cells, "start", line), self._seconds(cells, "end", line)
            if start_s is not None and end_s is None:
                duration_s = self._seconds(cells, "duration", line)
                end_s = None if duration_s is None else start_s + duration_s
            others = {name: cell for name, cell in cells.items() if name not in ("path", "start", "end")}
            yield Row(line, cells["path"], others, start_s or 0.0, math.inf if end_s is None else end_s)

    def _seconds(self, cells: dict[str, str], column: str, line: Line) -> float | None:
        if not (text := cells.get(column)):
            return None
        seconds = to_number(text, self._decimal_mark if "," in text else ".", grouped=False)
        if not math.isfinite(seconds):
            raise SascfError(f"{line}: the {column} '{text}' is not a plain number of seconds. Write it like 75.25.")
        return seconds

    @cached_property
    def _decimal_mark(self) -> str:
        """It takes all the times to tell whether 1,250 has a decimal comma. Few tables need this second reading."""
        rows = text_rows(self._path, self._required)
        return decimal_mark(cells.get(column, "") for _, cells in rows for column in _TIME_COLUMNS)


def _require_known_bounds(cells: dict[str, str], line: Line) -> None:
    for bound, other_names in _OTHER_BOUNDS.items():
        if bound not in cells and (other := next(filter(cells.get, other_names), None)):
            raise SascfError(
                f"{line} has the column '{other}', but no '{bound}'. If it gives a segment's {bound} in seconds, "
                f"rename it to {bound}. If not, add an empty {bound} column."
            )


KINDS = [CorpusKind("table", content, list_table, takes_file=True) for content in GROUP_COLUMN]
