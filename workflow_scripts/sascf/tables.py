"""Reading delimited text as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from sascf.errors import SascfError

LARGEST_BYTES = 1 << 30
_SEPARATORS = "\t,;|"
_TITLE_ROWS = 20  # how far down the header may be


def read_table(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    """The rows under the first header that has all of `columns`, keyed by lower-case name, with cells stripped."""
    if path.stat().st_size > LARGEST_BYTES:
        raise SascfError(f"{path} is larger than the limit of {LARGEST_BYTES >> 30} GB. Check that it is the right file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in _SEPARATORS:
            lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = (cells for line in lines if any(cells := [cell.strip() for cell in line]))
            for _, row in zip(range(_TITLE_ROWS), rows, strict=False):
                header = [cell.lower().replace(" ", "_") for cell in row]
                if set(columns) <= set(header):
                    return [dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)) for cells in rows]
    except (UnicodeDecodeError, csv.Error) as error:
        raise SascfError(f"{path} is not a table in UTF-8 text. Save it as 'CSV UTF-8'.") from error
    raise SascfError(f"{path} has no header with the columns {', '.join(columns)}. Restore that header.")
