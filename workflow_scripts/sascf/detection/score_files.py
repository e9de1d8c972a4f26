"""Reading another detector's scores: ASVspoof 5's file, AASIST's, or any lines that run from a key to a score."""

from __future__ import annotations

import math
import re
from collections.abc import Container
from pathlib import Path

from sascf.errors import SascfError
from sascf.tables import open_text

_KEY = re.compile(r"SAS_[0-9a-f]{16}", re.IGNORECASE)


def read_scores(path: Path, known: Container[str]) -> dict[str, float]:
    """A title and a header may come first. A key may be part of a file's path."""
    scores: dict[str, float] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not (cells := _cells(line)):
                continue
            match, score = _KEY.search(line), _number(cells[-1])
            if not (match or scores) and (score is None or len(cells) != 2):
                continue
            key = f"SAS_{match[0][4:].lower()}" if match else cells[0]
            if key not in known:
                raise SascfError(f"{path}, line {number}: the dataset has no key {key}. Score the files of its export.")
            if key in scores:
                raise SascfError(f"{path}, line {number}: {key} has a second score. Keep one.")
            if score is None or not math.isfinite(score):
                raise SascfError(f"{path}, line {number}: '{cells[-1]}' is not a finite score. End the line with one.")
            scores[key] = score
    if not scores:
        raise SascfError(f"{path} holds no scores. Each line needs a key of the dataset, and last its score.")
    return scores


def _cells(line: str) -> list[str]:
    """A comma separates cells only where nothing else does. Otherwise it is a decimal comma."""
    line = line.strip().strip(",;")
    if quoted := re.fullmatch(r'(.*)[,;\s]"([^"]*)"', line):
        return [quoted[1], quoted[2]]
    separators = r"[;\s]+" if re.search(r";|[^,\s]\s+[^,\s][^,]*(,\d[\deE+-]*)?$", line) else r"\s*,\s*"
    return [cell.strip('"') for cell in re.split(separators, line) if cell]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
