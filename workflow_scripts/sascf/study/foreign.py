"""Anyone's labelled feature table, as a sample for the study."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sascf.dataset.conditions import REAL, SPLITS
from sascf.errors import SascfError
from sascf.evaluation.metrics import Flags, Floats, Indices
from sascf.seeding import share_out
from sascf.storage.tables import find_header, plain, rows_under
from sascf.study.sample import Sample

MOST_CELLS = 200_000_000
LABEL_NAMES = ("label", "class", "cm-label", "cm_label")
_GENUINE_WORDS, _FAKE_WORDS = ("real", "bonafide", "bona-fide", "bona fide", "genuine"), ("fake", "spoof", "deepfake")
# Numbers that describe a row rather than its sound. An index would give a sorted table's label away.
_NOT_FEATURES = re.compile(
    r"|unnamed:.*|__index.*|cue_.*|index|id|key|file(name)?|split|fold|block|speech|weight|location"
)
_NUMBER_LIKE = r"[-+−]?[\d.,' ]*\d ?%?"  # such as 1.234,5, which no rule reads safely
_SHARES = {"train": 0.8, "validation": 0.1, "test": 0.1}
_FEWEST_PER_CLASS = 10
_ROWS_AT_ONCE = 20_000


class Options(NamedTuple):
    label: str | None = None
    genuine: str | None = None
    speaker: str | None = None
    ignore: Sequence[str] = ()


class _Cells(NamedTuple):
    """Columns by position, since names may repeat. The index is the line or row that an error should name."""

    names: list[str]
    frame: pd.DataFrame
    place: str


def read_sample(path: Path, options: Options, folds: int, seed: int) -> tuple[Sample, list[str]]:
    """The sample, in which each row is a clip, and the columns that were not taken as features."""
    wanted = (plain(options.label),) if options.label else LABEL_NAMES
    cells = _read_parquet(path) if path.suffix.lower() in (".parquet", ".pq") else _read_text(path, wanted)
    names = [plain(name) for name in cells.names]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise SascfError(f"{path} has two columns named {twice[0]}. Rename or remove one.")
    if not (label := next((name for name in wanted if name in names), None)):
        raise _no_label(path, wanted)
    if absent := [name for name in filter(None, (options.speaker, *options.ignore)) if plain(name) not in names]:
        raise SascfError(f"{path} has no column {absent[0]}. Its columns include {', '.join(cells.names[:20])}.")
    speaker = plain(options.speaker or "speaker")
    genuine = _labels(path, cells, names.index(label), options.genuine)
    skipped = {label, speaker, *map(plain, options.ignore)}
    candidates = [n for n, name in enumerate(names) if name not in skipped and not _NOT_FEATURES.fullmatch(name)]
    columns = {cells.names[n]: values for n in candidates if (values := _numbers(path, cells, n)) is not None}
    if not columns:
        raise SascfError(f"{path} has no column of numbers beside its label. Check its separator.")
    speakers = cells.frame[names.index(speaker)].astype(str).to_numpy() if speaker in names else None
    splits, numbers = _deal(path, genuine, speakers, folds, seed)
    clips = pd.DataFrame({"key": cells.frame.index.astype(str), "label": genuine.astype(int), "condition": "table"})
    clips = clips.assign(codec=np.where(genuine, REAL, "fake"), split=splits, fold=numbers)
    clips = clips.assign(speaker="" if speakers is None else speakers, scene="", location="", target="", channel="")
    values = np.column_stack(list(columns.values()))
    others = [name for name in cells.names if name not in columns and plain(name) not in (label, speaker, "")]
    return Sample.of_rows(clips, list(columns), values), others


def _no_label(path: Path, wanted: Sequence[str]) -> SascfError:
    return SascfError(f"{path} has no column named {' or '.join(wanted[:2])}. Name the label's column with --label.")


def _read_parquet(path: Path) -> _Cells:
    try:
        with path.open("rb") as file:
            stored = pq.ParquetFile(file)
            if stored.metadata.num_rows * stored.metadata.num_columns > MOST_CELLS:
                raise SascfError(f"{path} has over {MOST_CELLS:,} cells. Study a share of its rows.")
            table = stored.read()
    except pa.ArrowException as error:
        raise SascfError(f"{path} is truncated or not a Parquet file. Save it again.") from error
    frame = pd.DataFrame({number: column.to_pandas() for number, column in enumerate(table.columns)})
    return _Cells(table.column_names, frame.set_axis(frame.index + 1), "row")


def _read_text(path: Path, wanted: Sequence[str]) -> _Cells:
    if not (header := find_header(path, lambda names: sum(map(bool, names)) > 1 and not set(wanted).isdisjoint(names))):
        raise _no_label(path, wanted)
    rows, parts = rows_under(path, header), []
    while batch := dict(islice(rows, _ROWS_AT_ONCE)):  # Arrow holds text in a fifth of the space that lists need
        parts.append(pd.DataFrame(list(batch.values()), list(batch), dtype="string[pyarrow]"))
    if not parts:
        raise SascfError(f"{path} has a header but no rows. Check that it is the right file.")
    return _Cells(header.names, pd.concat(parts), "line")


def _labels(path: Path, cells: _Cells, position: int, genuine: str | None) -> Flags:
    words = (
        cells.frame[position].astype("string").fillna("").str.strip().str.lower().str.replace(r"[.,]0$", "", regex=True)
    )
    found, column = list(words.value_counts().index), cells.names[position]
    if genuine is None and found and not set(found) & {*_GENUINE_WORDS, *_FAKE_WORDS} and "" not in found:
        raise SascfError(
            f"{path}: {column} holds {' and '.join(sorted(found[:2]))}, and tables disagree on which is genuine. "
            "Say which with --genuine VALUE."
        )
    true_words = (genuine.strip().lower(),) if genuine is not None else _GENUINE_WORDS
    known = set(found) - {""} if genuine is not None else {*_GENUINE_WORDS, *_FAKE_WORDS}
    if len(odd := words[~words.isin(known)]):
        raise SascfError(
            f"{path}, {cells.place} {odd.index[0]}: {column} is '{odd.iloc[0]}'. Write REAL or FAKE there, or name the "
            "genuine value with --genuine."
        )
    flags = words.isin(true_words).to_numpy(bool)
    if min(flags.sum(), (~flags).sum()) < _FEWEST_PER_CLASS:
        raise SascfError(
            f"{path}: {column} marks {flags.sum()} rows genuine and {(~flags).sum()} fake. A study needs both classes, "
            f"with {_FEWEST_PER_CLASS} rows or more each. Add rows, or check --genuine."
        )
    return flags


def _numbers(path: Path, cells: _Cells, position: int) -> Floats | None:
    """None for a column with no number in it."""
    column = text = cells.frame[position]
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype("string")
        text = text if text.str.contains(".", regex=False).any() else text.str.replace(",", ".")  # a decimal comma
    with np.errstate(over="ignore"):
        values = pd.to_numeric(text, errors="coerce").to_numpy(np.float32, na_value=np.nan)
    bad = column[~np.isfinite(values)]
    if len(bad) and (len(bad) < len(column) or bad.astype("string").str.fullmatch(_NUMBER_LIKE).any()):
        raise SascfError(
            f"{path}, {cells.place} {bad.index[0]}: {cells.names[position]} is '{bad.iloc[0]}', which is not a finite "
            "number. Correct it, or leave the column out with --ignore."
        )
    return None if len(bad) else values


def _deal(path: Path, genuine: Flags, speakers: Indices | None, folds: int, seed: int) -> tuple[Indices, Indices]:
    """Each row's split and fold. Speakers stay whole, and each split gets its share of both classes."""
    groups = np.arange(len(genuine)) if speakers is None else pd.factorize(speakers, sort=True)[0]
    kinds = pd.Series(genuine).groupby(groups).mean().round()
    if len(kinds) < len(SPLITS):
        raise SascfError(f"{path} names {len(kinds)} speakers, and three splits need their own. Remove that column.")
    luck = pd.Series(np.random.default_rng(seed).random(len(kinds))).groupby(kinds)
    ranks = np.argsort(np.argsort(((luck.rank() - 0.5) / luck.transform("size")).to_numpy(), kind="stable"))
    sizes = share_out(len(kinds), _SHARES)
    return np.repeat(list(sizes), list(sizes.values()))[ranks][groups], (ranks * folds // sizes["train"])[groups]
