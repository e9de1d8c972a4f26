"""Tables of records, and progress, on a terminal."""

import sys
from collections.abc import Sequence

from tqdm import tqdm

from sascf.evaluation.formatting import figure_text, heading
from sascf.evaluation.typesetting import Table, as_text
from sascf.storage.text import printable as printable


def progress_bar(total: int, unit: str, *, done: int = 0) -> tqdm:
    """On standard error, once the work has taken half a second. A log file gets a line every ten seconds."""
    interval_s = 0.1 if sys.stderr.isatty() else 10
    return tqdm(total=total, initial=done, unit=unit, delay=0.5, mininterval=interval_s, smoothing=0.02)


def print_table(title: str, records: Sequence[object], columns: Sequence[str]) -> None:
    """These attributes of each record, with those of text first. Without records, nothing is printed."""
    if records:
        names = sum(isinstance(getattr(records[0], column), str) for column in columns)
        rows = [[_cell(record, column) for column in columns] for record in records]
        print("\n" + as_text(Table(title, list(map(heading, columns)), rows, name_columns=names)))


def _cell(record: object, name: str) -> str:
    value = getattr(record, name)
    return figure_text(record, name, interval=name == "eer") if isinstance(value, float | None) else str(value)
