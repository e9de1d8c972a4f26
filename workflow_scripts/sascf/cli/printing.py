"""Tables and users' text on a terminal."""

from __future__ import annotations

from collections.abc import Sequence


def printable(text: object) -> str:
    """Control characters in a name stay text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def print_table(title: str, records: Sequence[object], columns: Sequence[str]) -> None:
    """These attributes of each record, aligned. Without records, nothing is printed."""
    if not records:
        return
    lines = [list(columns), *([_cell(record, name) for name in columns] for record in records)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _cell(record: object, name: str) -> str:
    value = getattr(record, name)
    if value is None:
        return "-"
    if not isinstance(value, float):
        return printable(value)
    low, high = getattr(record, "eer_low", None), getattr(record, "eer_high", None)
    interval = f" ({low:.3f} to {high:.3f})" if name == "eer" and low is not None else ""
    return f"{value:.3f}{interval}"
