"""Reading another detector's scores: a table with a score column, as ASVspoof 5's, or bare lines, as AASIST's."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.tables import find_header, open_text, plain, rows_under

_KEY = re.compile(r"SAS_[0-9a-f]{16}", re.IGNORECASE)
_SCORE_NAMES = ("cm-score", "cm_score", "score")
Line = tuple[int, list[str], str]  # its number, its cells, and the one that holds the score


def read_scores(path: Path, known: Container[str]) -> dict[str, float]:
    """A key may be part of a file's path."""
    scores: dict[str, float] = {}
    for number, cells, text in _lines(path):
        match, score = _KEY.search(" ".join(cells)), _number(text)
        key = f"SAS_{match[0][4:].lower()}" if match else cells[0]
        if key not in known:
            raise SascfError(f"{path}, line {number}: the dataset has no key {key}. Score the files of its export.")
        if key in scores:
            raise SascfError(f"{path}, line {number}: {key} has a second score. Keep one.")
        if score is None or not math.isfinite(score):
            raise SascfError(f"{path}, line {number}: '{text}' is not a finite score. Correct it.")
        scores[key] = score
    if not scores:
        raise SascfError(f"{path} holds no scores. Each line needs a key of the dataset, and its score.")
    return scores


def _lines(path: Path) -> Iterator[Line]:
    if header := find_header(path, lambda names: sum(map(bool, names)) > 1 and not set(names).isdisjoint(_SCORE_NAMES)):
        names = [plain(name) for name in header.names]
        column = next(names.index(name) for name in _SCORE_NAMES if name in names)
        yield from ((number, cells, cells[column]) for number, cells in rows_under(path, header))
        return
    started = False
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            cells = _cells(line)
            numbers = [cell for cell in cells if _number(cell) is not None]
            if not cells or not (started := started or bool(_KEY.search(line)) or (len(cells), len(numbers)) == (2, 1)):
                continue  # a title or a header
            if len(numbers) > 1:
                raise SascfError(
                    f"{path}, line {number}: which number is the score? Add a header that names it 'score'."
                )
            yield number, cells, (numbers or cells)[-1]


def _cells(line: str) -> list[str]:
    """A comma separates cells only where nothing else does. Otherwise it is a decimal comma."""
    line = line.strip().strip(",;")
    separators = r"[;\s]+" if re.search(r";|[^,\s]\s+[^,\s][^,]*(,\d[\deE+-]*)?$", line) else r"\s*,\s*"
    return [cell.strip('"') for cell in re.split(separators, line) if cell]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
