"""The shards of a dataset that sascf built."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.stores import ParquetRows
from sascf.dataset.manifest import choose_shards, listed_shards


def open_dataset(dataset: Path, conditions: Sequence[str] | None) -> LabelledAudio:
    entries = choose_shards(listed_shards(dataset), conditions)
    return open_shards([entry.path for entry in entries], splits=[entry.split for entry in entries], name=dataset)


def open_shards(shards: Sequence[Path], *, splits: Sequence[str] = (), name: object = "The dataset") -> LabelledAudio:
    """The rows of these shards in turn. With each shard's split, they get a `split` column."""
    tables = []
    for shard in shards:
        with pq.ParquetFile(shard) as file:
            tables.append(file.read([name for name in file.schema_arrow.names if name != "audio"], use_threads=False))
    if splits:
        tables = [
            table.append_column("split", pa.repeat(split, len(table)))
            for table, split in zip(tables, splits, strict=True)
        ]
    rows = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    return LabelledAudio.of(
        name, rows, [(ParquetRows(shard), len(table)) for shard, table in zip(shards, tables, strict=True)]
    )
