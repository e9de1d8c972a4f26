"""Parquet files with a clip in each row: sascf's shards, the published SAS-CF, and others from the Hugging Face Hub."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import Hints, split_named_in, standardised
from sascf.dataset.labelled.parquet_store import ParquetRows
from sascf.dataset.labelled.tables import names_clips, open_table
from sascf.dataset.manifest import Entry
from sascf.dataset.shards import read_footer
from sascf.errors import SascfError
from sascf.storage.table_files import plain_names
from sascf.storage.tables import plain

_REPAIR = "`sascf verify` prints the repair."


class _Read(NamedTuple):
    labels: pa.Table
    audio: ParquetRows | None


def open_entries(entries: Sequence[Entry], name: object) -> LabelledAudio:
    """The shards that a manifest lists, which must be as it says."""
    opened = open_shards([entry.path for entry in entries], splits=[entry.split for entry in entries], name=name)
    for entry, store in zip(entries, opened.stores, strict=True):
        if isinstance(store, ParquetRows) and (store.content, store.first_rows[-1]) != (entry.digest, entry.rows):
            raise SascfError(f"{entry.path} is not the shard that the dataset's manifest lists. {_REPAIR}")
    return opened


def open_shards(shards: Sequence[Path], *, splits: Sequence[str] = (), name: object = "The dataset") -> LabelledAudio:
    """The rows of sascf's own shards, in turn. Given each shard's split, they get a `split` column."""
    files = [_read(shard, read_footer(shard).digest) for shard in shards]
    tables = [file.labels for file in files]
    if splits:
        tables = [_with(table, "split", split) for table, split in zip(tables, splits, strict=True)]
    return LabelledAudio.of(name, _joined(tables, name), _stores(files, shards), shards)


def open_parquet(data: Path, paths: Sequence[Path], hints: Hints) -> LabelledAudio:
    """Anyone's files. `data` is the only one, or the folder that holds them."""
    files = [_read(path) for path in paths]
    if len(files) == 1 and not files[0].audio and names_clips(files[0].labels.column_names):
        return open_table(files[0].labels.to_pandas(), paths[0], hints)
    stores, tables = _stores(files, paths), []
    names = [path.name if path == data else path.relative_to(data).as_posix() for path in paths]
    splits = [split_named_in(name) for name in names]
    for (table, _), name, split in zip(files, names, splits, strict=True):
        if "key" not in table.column_names:
            row_numbers = pa.array(np.arange(len(table))).cast(pa.string())
            table = table.append_column("key", pc.binary_join_element_wise(name, row_numbers, "#"))
        tables.append(_with(table, "split", split) if all(splits) else table)
    rows, notes = standardised(_joined(tables, data), data, hints)
    return LabelledAudio.of(data, rows, stores, paths, notes)


def _read(path: Path, digest: str | None = None) -> _Read:
    """`digest` is that of a shard's rows. Anyone else's file is known by its size and time."""
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            schema = file.schema_arrow
            labels = file.read([field.name for field in schema if _is_scalar(field.type)], use_threads=False)
            column = _audio_column(schema)
            audio = ParquetRows.of(path, file.metadata, column, digest) if column else None
    except (pa.ArrowException, OSError, ValueError) as error:
        remedy = _REPAIR if digest else "Download or copy it again."
        raise SascfError(f"{path} is truncated or damaged. {remedy}") from error
    names = zip(plain_names(tuple(labels.column_names), path), labels.column_names, strict=True)
    columns = {name: _as_values(labels[stored], _class_names(schema, stored)) for name, stored in names if name}
    return _Read(pa.table(columns), audio)


def _is_scalar(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and not _is_binary(kind) and not isinstance(kind, pa.BaseExtensionType)


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _audio_column(schema: pa.Schema) -> str | None:
    """The leaf with the bytes of each clip's file."""
    for field in schema:
        if plain(field.name) == "audio":
            is_struct = pa.types.is_struct(field.type)
            leaves = {leaf.name: leaf.type for leaf in (field.flatten() if is_struct else [field])}
            leaf = f"{field.name}.bytes" if is_struct else field.name
            return leaf if leaf in leaves and _is_binary(leaves[leaf]) else None
    return None


def _class_names(schema: pa.Schema, column: str) -> list[str] | None:
    """Hugging Face stores a ClassLabel as numbers, and what they mean in the schema."""
    with suppress(LookupError, TypeError, ValueError):
        if b"ClassLabel" in schema.metadata[b"huggingface"]:
            names = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]
            return list(map(str, names))
    return None


def _as_values(cells: pa.ChunkedArray, class_names: list[str] | None) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        return cells.cast(cells.type.value_type)
    if class_names and pa.types.is_integer(cells.type):
        return pa.array(class_names).take(pc.index_in(cells, pa.array(range(len(class_names)))))  # -1 has no name
    return cells


def _stores(files: Sequence[_Read], paths: Sequence[Path]) -> list[tuple[ParquetRows, int]]:
    stores = []
    for (labels, audio), path in zip(files, paths, strict=True):
        if audio is None or "label" not in labels.column_names:
            lacking = "a column `label`" if audio else "a column `audio` with the bytes of each clip's file"
            raise SascfError(f"{path} lacks {lacking}. Name only Parquet files that have audio and labels.")
        stores.append((audio, len(labels)))
    return stores


def _with(table: pa.Table, column: str, value: str | None) -> pa.Table:
    return table if column in table.column_names else table.append_column(column, pa.repeat(value, len(table)))


def _joined(tables: Sequence[pa.Table], name: object) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame({"key": pd.Series(dtype="string"), "label": pd.Series(dtype=np.int8)})
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks().to_pandas()
    except pa.ArrowException as error:
        raise SascfError(f"The files of {name} disagree about a column ({error}). Name them one by one.") from error
