"""Tables with a path and a label, which include In-the-Wild's meta.csv and ASVspoof 5's keys."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import Hints, require_unique, standardised
from sascf.dataset.labelled.locating import locate
from sascf.storage.table_files import plain_names, text_rows
from sascf.storage.tables import SEPARATORS, Header, find_header, rows_under

_PATH_COLUMNS = (  # the first that a table has
    *("path", "file", "filename", "file_name", "filepath", "file_path"),
    *("audio_path", "audio_filepath", "audio", "key"),
)
_LABEL_COLUMNS = ("label", "cm-label", "cm_label")
_BATCH_ROWS = 500  # few enough to be freed before Python's garbage collector looks at them


def table_header(path: Path) -> Header | None:
    return find_header(path, names_clips, separators=SEPARATORS + " ")


def names_clips(columns: Sequence[str]) -> bool:
    return bool(_first(_PATH_COLUMNS, columns) and _first(_LABEL_COLUMNS, columns))


def read_cells(path: Path, header: Header) -> pd.DataFrame:
    """The named columns as text, by their `plain` names. An empty cell is missing."""
    names = plain_names(tuple(header.names), path)
    rows = (cells for _, cells in rows_under(path, header) if cells != header.names)  # joined tables repeat it
    kind = pa.list_(pa.string(), len(names))
    chunks = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        chunks.append(pa.array(batch, kind))
    cells = pa.chunked_array(chunks, kind)
    return text_frame((name, pc.list_element(cells, number)) for number, name in enumerate(names) if name)


def read_json_cells(path: Path) -> pd.DataFrame:
    """As `read_cells`, for JSON lines. These may differ in their columns."""
    rows = (cells for _, cells in text_rows(path, ()))
    chunks = [pa.table({})]
    while batch := list(islice(rows, _BATCH_ROWS)):
        chunks.append(pa.Table.from_struct_array(pa.array(batch)))
    cells = pa.concat_tables(chunks, promote_options="default")
    return text_frame(zip(cells.column_names, cells.columns, strict=True))


def text_frame(columns: Iterable[tuple[str, pa.ChunkedArray]], missing: str = "") -> pd.DataFrame:
    """Cells that say `missing` become so."""
    filled = {}
    for name, cells in columns:
        cells = pc.if_else(pc.equal(cells, missing), None, cells)
        filled[name] = cells.combine_chunks().cast(pa.large_string())  # which pandas takes without a copy
    return pa.table(filled).to_pandas()


def open_table(rows: pd.DataFrame, source: Path, hints: Hints) -> LabelledAudio:
    """`rows` has columns that `names_clips` accepts. Paths are relative to `source`."""
    path_column = _first(_PATH_COLUMNS, list(rows))
    rows = rows.rename(columns={_first(_LABEL_COLUMNS, list(rows)): "label"})
    paths = rows[path_column].astype("string")
    require_unique(paths, "file", source)
    if "key" not in rows:
        rows["key"] = paths
    rows, notes = standardised(rows, source, hints)
    if {"start", "end"} <= set(rows):
        notes.append(f"{source}: its start and end are not used. Each row is a whole file.")
    return LabelledAudio.of(source, rows, [(locate(paths, source, hints), len(rows))], [source], notes)


def _first(wanted: Sequence[str], columns: Sequence[str]) -> str | None:
    return next((name for name in wanted if name in columns), None)
