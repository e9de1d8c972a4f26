"""Numbers in text, where a comma may mark decimals or thousands."""

import math
import re
from collections.abc import Iterable

DECIMAL_MARKS = (".", ",")
_EXPONENT = r"([eE][-+]?\d+)?"
_NUMBER_LIKE = re.compile(rf"[-+−]?[\d.,'’\s]*\d[.,]?{_EXPONENT}\s?%?")
_PLAIN = {mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+){_EXPONENT}") for mark in DECIMAL_MARKS}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),  # 1,234.5
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),  # 1.234,5
}
_LONGEST_NUMBER = 400


def is_number_like(text: str) -> bool:
    """Whether someone meant a number, in whatever notation."""
    return len(text) <= _LONGEST_NUMBER and bool(_NUMBER_LIKE.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str:
    """A point, unless no cell has one and some cell, such as 0,5, can only have a decimal comma. 1,010 need not."""
    has_decimal_comma = False
    for cell in cells:
        if "." in cell and is_number_like(cell):
            return "."
        if "," in cell and is_number_like(cell) and _PLAIN[","].fullmatch(cell) and not _GROUPED["."].fullmatch(cell):
            has_decimal_comma = True
    return "," if has_decimal_comma else "."


def to_number(text: str, decimal: str, *, grouped: bool) -> float:
    """NaN for anything but a number with this decimal mark. Only with `grouped` may it separate its thousands."""
    if len(text) > _LONGEST_NUMBER:
        return math.nan
    text = text.replace("−", "-")
    if grouped and _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    return float(text.replace(",", ".")) if _PLAIN[decimal].fullmatch(text) else math.nan
