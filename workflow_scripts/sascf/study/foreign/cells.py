"""A CSV or Parquet file's columns, as text or as numbers."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sascf.errors import SascfError
from sascf.evaluation.metrics import Floats
from sascf.storage.numbers import decimal_mark, is_number_like, to_number
from sascf.storage.tables import SEPARATORS, Header, find_header, open_text, plain

MOST_CELLS = 200_000_000
_PARQUET_SIGNATURE = b"PAR1"
_CELLS_FOR_THE_DECIMAL_MARK = 50_000
_LARGEST_NUMBER = float(np.finfo(np.float32).max)


@dataclass(frozen=True, kw_only=True)
class Cells:
    """The frame's columns are positions in `names`. Its index is the line or row that an error should name."""

    path: Path
    names: list[str]
    frame: pd.DataFrame
    unit: str  # "line" or "row"
    decimal: str
    decimal_is_named: bool  # by the user, which settles what 1,010 means

    def position(self, name: str) -> int | None:
        names = [plain(each) for each in self.names]
        return names.index(plain(name)) if plain(name) in names else None

    def title(self, position: int) -> str:
        """What to call a column in a message. pandas saves its index without a name."""
        return self.names[position] or f"column {position + 1}"

    def place(self, position: int, index: int) -> str:
        """The start of a message about one cell."""
        value = self.frame.at[index, position]
        return f"{self.path}, {self.unit} {index}: {self.title(position)} is '{'' if pd.isna(value) else value}'"

    def text(self, position: int) -> pd.Series:
        return self.frame[position].astype("string").fillna("").str.strip()

    def numbers(self, position: int) -> Floats | None:
        """float64, which holds long ids exactly. None for a column of text, in which most cells are no numbers."""
        column = self.frame[position].infer_objects()
        if column.isna().all() or not (pd.api.types.is_numeric_dtype(column) or self._holds_numbers(position)):
            return None
        if not pd.api.types.is_numeric_dtype(column):
            column = column.map(self._number)
        values = column.to_numpy(np.float64, na_value=np.nan)
        unusable = ~(np.abs(values) <= _LARGEST_NUMBER)
        if unusable.any():
            raise self._no_number(position, column.index[unusable][0])
        return values

    def _holds_numbers(self, position: int) -> bool:
        distinct = self.text(position).drop_duplicates()
        return bool(distinct[distinct != ""].head(1000).map(is_number_like).mean() >= 0.5)

    def _number(self, cell: object) -> float:
        if isinstance(cell, str):
            return to_number(cell.strip(), self.decimal, grouped=self.decimal_is_named)
        return pd.to_numeric(cell, errors="coerce")

    def _no_number(self, position: int, index: int) -> SascfError:
        cell = self.frame.at[index, position]
        if isinstance(cell, str) and is_number_like(cell.strip()) and not self.decimal_is_named:
            remedy = "If it is one, name the decimal mark with --decimal . or --decimal , and otherwise correct it,"
        else:
            remedy = "Correct it,"
        return SascfError(
            f"{self.place(position, index)}, which is not a plain, finite number. {remedy} or leave the column out "
            "with --ignore."
        )


def read_cells(
    path: Path, *, label_names: Sequence[str], text_names: Collection[str], separator: str | None, decimal: str | None
) -> Cells:
    """The header is the first line that has one of `label_names`. Columns in `text_names` stay as written."""
    with path.open("rb") as file:
        is_parquet = file.read(len(_PARQUET_SIGNATURE)) == _PARQUET_SIGNATURE
    if is_parquet or path.suffix.lower() in (".parquet", ".pq"):
        names, frame = _read_parquet(path)
        unit, mark = "row", decimal or "."
    else:
        header = _find_header(path, label_names, separator)
        names, unit = header.names, "line"
        mark = decimal or _decimal_mark_of(path, header)
        as_text = {position: str for position, name in enumerate(names) if plain(name) in text_names}
        frame = _parse(path, header, decimal=mark, dtype=as_text)
    frame = frame.dropna(how="all")
    if frame.empty:
        raise SascfError(f"{path} has a header but no rows. Check that it is the right file.")
    repeated = pd.Index([plain(name) for name in names if name])
    if repeated.has_duplicates:
        raise SascfError(f"{path} has two columns named {repeated[repeated.duplicated()][0]}. Rename or remove one.")
    return Cells(path=path, names=names, frame=frame, unit=unit, decimal=mark, decimal_is_named=decimal is not None)


def no_label_column(path: Path, label_names: Sequence[str]) -> SascfError:
    return SascfError(
        f"{path} has no column named {' or '.join(label_names[:2])}. Name the label's column with --label, "
        "or the separator with --sep."
    )


def _read_parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    try:
        with path.open("rb") as file:
            stored = pq.ParquetFile(file)
            if stored.metadata.num_rows * stored.metadata.num_columns > MOST_CELLS:
                raise SascfError(f"{path} has over {MOST_CELLS:,} cells. Study a share of its rows.")
            table = stored.read()
    except pa.ArrowException as error:
        raise SascfError(f"{path} is truncated or not a Parquet file. Save it again.") from error
    # Lists, structs and bytes, such as a column of audio, are neither features nor names.
    columns = [pa.nulls(len(table)) if _is_opaque(column.type) else column for column in table.columns]
    frame = pd.DataFrame({position: column.to_pandas() for position, column in enumerate(columns)})
    return table.column_names, frame.set_axis(frame.index + 1)


def _is_opaque(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _find_header(path: Path, label_names: Sequence[str], separator: str | None) -> Header:
    def has_label(names: list[str]) -> bool:
        return sum(map(bool, names)) > 1 and not set(label_names).isdisjoint(names)

    header = find_header(path, has_label, separators=separator or SEPARATORS)
    if header is None:
        raise no_label_column(path, label_names)
    return header


def _decimal_mark_of(path: Path, header: Header) -> str:
    first_rows = _parse(path, header, dtype=str, nrows=max(_CELLS_FOR_THE_DECIMAL_MARK // len(header.names), 10))
    return decimal_mark(cell.strip() for cell in first_rows.to_numpy().ravel() if isinstance(cell, str))


def _parse(path: Path, header: Header, **options: Any) -> pd.DataFrame:
    """Empty lines are kept as empty rows, so that the index is the line's number."""
    with open_text(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # about text among numbers, which `numbers` places
        warnings.simplefilter("error", pd.errors.ParserWarning)  # about dropping the cells beyond the last column
        for _ in range(header.line):
            file.readline()
        try:
            frame = pd.read_csv(
                file,
                sep=header.separator,
                names=range(len(header.names)),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                **options,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            line = re.search(r"line (\d+)", str(error))
            place = f"{path}, line {header.line + int(line[1])}" if line else path
            raise SascfError(
                f"{place}: a row has more cells than there are columns, or an unclosed quote. Quote cells that hold "
                "the separator."
            ) from error
    return frame.set_axis(frame.index + header.line + 1)
