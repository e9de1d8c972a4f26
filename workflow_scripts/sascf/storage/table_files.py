"""Users' tables as rows of text, whether they are delimited text, Parquet or JSON lines."""

import gzip
import json
import math
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sascf.errors import SascfError
from sascf.storage.tables import find_header, plain, rows_under

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.gz", ".ndjson.gz", ".json.gz")
PARQUET_SUFFIXES = (".parquet", ".pq")
_LONGEST_LINE = 1 << 26  # characters
_BATCH_ROWS = 8192
_NAMELESS = ("unnamed:", "__index_level_")  # what pandas calls an index that it has saved


class Line(NamedTuple):
    """Where a row stands, for messages."""

    file: Path
    number: int  # counted from 1
    noun: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.noun} {self.number}"


def text_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[Line, dict[str, str]]]:
    """Each row that is not empty, as stripped text by `plain` column name. An empty cell or a null is `""`.

    The file's suffix decides its format. Columns without a name, and Parquet's binary ones, are left out. Rows of JSON
    lines may differ in all but the `required` columns.
    """
    name = path.name.lower()
    if name.endswith(PARQUET_SUFFIXES):
        return _parquet_rows(path, required)
    if name.endswith(JSON_SUFFIXES):
        return _json_rows(path, required)
    return _delimited_rows(path, required)


def json_objects(path: Path) -> Iterator[tuple[Line, dict[str, Any]]]:
    """The objects of a JSON lines file, which may be gzipped."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, text in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
                if len(text) >= _LONGEST_LINE or not text.isspace():
                    line = Line(path, number)
                    yield line, _json_object(text, line)
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SascfError(f"{path} is damaged, or is not JSON lines in UTF-8. Write it again.") from error


def text_cells(values: Mapping[str, object], line: Line) -> dict[str, str]:
    """A JSON object as a row of `text_rows`."""
    names = plain_names(tuple(values), line.file)
    return {name: _as_text(value) for name, value in zip(names, values.values(), strict=True) if name}


def _json_object(text: str, line: Line) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError, RecursionError:
        value = None
    if not isinstance(value, dict):
        raise SascfError(f"{line} is not one whole JSON object. Save the file as JSON lines: one {{...}} on each line.")
    return value


def _json_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[Line, dict[str, str]]]:
    for line, values in json_objects(path):
        if any((cells := text_cells(values, line)).values()):
            _require(required, cells, line)
            yield line, cells


def _delimited_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[Line, dict[str, str]]]:
    header = find_header(path, set(required).issubset)
    if header is None:
        raise SascfError(
            f"{path} has no header with the columns {', '.join(required)}. Name them in a line above the rows."
        )
    names = plain_names(tuple(header.names), path)
    for number, cells in rows_under(path, header):
        if cells != header.names:  # tables that were joined repeat the header
            yield Line(path, number), {name: cell for name, cell in zip(names, cells, strict=True) if name}


def _parquet_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[Line, dict[str, str]]]:
    import pyarrow as pa  # a dry run over a CSV file needs none of it
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            columns = [field.name for field in file.schema_arrow if "binary" not in str(field.type)]
            _require(required, plain_names(tuple(columns), path), path)
            batches = file.iter_batches(_BATCH_ROWS, columns=columns)
            for number, values in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                line = Line(path, number, "row")
                if any((cells := text_cells(values, line)).values()):
                    yield line, cells
    except (pa.ArrowException, OSError) as error:
        raise SascfError(f"{path} cannot be read as Parquet ({error}). Write it again.") from error


@lru_cache
def plain_names(names: tuple[str, ...], path: Path) -> list[str]:
    """An empty name stands for a column to leave out."""
    tidied = ["" if name.startswith(_NAMELESS) else name for name in map(plain, names)]
    if repeated := [name for name, count in Counter(tidied).items() if name and count > 1]:
        raise SascfError(f"{path} has two columns named '{repeated[0]}'. Rename or remove one.")
    return tidied


def _require(required: Sequence[str], present: Collection[str], place: Path | Line) -> None:
    for name in required:
        if name not in present:
            raise SascfError(f"{place} has no column '{name}', only {', '.join(present)}. Add it, or rename one.")


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
