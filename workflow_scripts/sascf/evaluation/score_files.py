"""Reading any detector's scores for known clips, and writing ours."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.errors import SascfError
from sascf.evaluation.keys import AMBIGUOUS, Keys
from sascf.evaluation.metrics import NO_EVIDENCE, Flags, Floats
from sascf.evaluation.score_lines import Line, score_lines
from sascf.storage.files import atomic
from sascf.storage.numbers import decimal_mark, is_number_like, to_number
from sascf.storage.tables import marked_as_text, read_csv

SCORES_FILE, UNSCORED_FILE = "scores.tsv", "unscored.csv"  # as `sascf evaluate` writes them, side by side
UNSCORED_COLUMNS = ("key", "reason", "file")
DECIMALS = 6


class ScoreFile(NamedTuple):
    """Each array has a value for each of the known clips."""

    scores: Floats  # NaN where the file has none
    unreadable: Flags  # there is no score since the audio could not be read
    without_verdict: Flags  # the score is `NO_EVIDENCE` since `sascf detect` heard nothing to judge
    unknown: int  # lines that name none of the clips


def read_scores(path: Path, keys: Keys, decimal: str | None = None, *, skip_unknown: bool = False) -> ScoreFile:
    """`decimal` is the decimal mark, if the user named it."""
    line_numbers, texts = np.zeros(len(keys), np.int64), {}
    unreadable, without_verdict = np.zeros((2, len(keys)), bool)
    unknown = 0
    for line in score_lines(path, keys):
        if line.position is None and skip_unknown:
            unknown += 1
            continue
        position = _position(line, path)
        if line_numbers[position]:
            raise SascfError(f"{path}, line {line.number}: {line.name} has a second score. Keep one.")
        line_numbers[position] = line.number
        if line.score is not None:
            texts[position] = line.score
        else:
            (unreadable if line.unreadable else without_verdict)[position] = True
    scores = np.where(without_verdict, NO_EVIDENCE, np.nan)
    mark = decimal or decimal_mark(texts.values())
    for position, text in texts.items():
        scores[position] = score = to_number(text, mark, grouped=decimal is not None)
        if not math.isfinite(score):
            remedy = "Correct it, or name the decimal mark with --decimal" if is_number_like(text) else "Correct it"
            raise SascfError(f"{path}, line {line_numbers[position]}: '{text}' is not a finite score. {remedy}.")
    unreadable[_listed_as_unscored(path, keys)] = True
    return ScoreFile(scores, unreadable & np.isnan(scores), without_verdict, unknown)


def _position(line: Line, path: Path) -> int:
    if line.position is None:
        raise SascfError(
            f"{path}, line {line.number}: the dataset has no key {line.name}. "
            "Score its own files, or leave such lines out with --skip-missing."
        )
    if line.position == AMBIGUOUS:
        raise SascfError(f"{path}, line {line.number}: {line.name} fits several clips. Name each by its whole path.")
    return line.position


def _listed_as_unscored(path: Path, keys: Keys) -> list[int]:
    """The positions that `sascf evaluate` gave a reason for, beside its scores."""
    listing = path.with_name(UNSCORED_FILE)
    if path.name != SCORES_FILE or not listing.is_file():
        return []
    positions = (keys.find(row[0]) for row in read_csv(listing) if row)
    return [position for position in positions if position is not None and position != AMBIGUOUS]


def write_scores(path: Path, clips: pd.DataFrame) -> None:
    """Each clip's `key` and `score`, as ASVspoof 5 takes them."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["filename", "cm-score"])
        for key, score in zip(clips["key"], clips["score"], strict=True):
            writer.writerow([marked_as_text(key), f"{score:.{DECIMALS}f}"])
