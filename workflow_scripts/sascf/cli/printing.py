"""Tables and users' text on a terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


def printable(text: object) -> str:
    """Control characters in a name stay text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def print_table(title: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    cells = [list(columns), *([_cell(row, name) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if rows:
        print(f"\n{title}", *("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells), sep="\n")


def _cell(row: Mapping[str, Any], name: str) -> str:
    if not isinstance(value := row[name], float):
        return "-" if value is None else printable(value)
    low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
    return f"{value:.3f} ({low:.3f} to {high:.3f})" if name == "eer" and low is not None else f"{value:.3f}"
