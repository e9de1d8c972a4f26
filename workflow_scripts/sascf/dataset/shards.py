"""Parquet shards that Hugging Face's `datasets` reads, each with a summary of itself in its footer."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from sascf.audio.encoding import encode_flac
from sascf.audio.signal import to_pcm
from sascf.dataset.conditions import CONVERTED, label_of
from sascf.dataset.rows import Origin, Rendered, row_key
from sascf.errors import SascfError
from sascf.storage.digests import digest_of
from sascf.storage.files import atomic

FORMAT = 1
ROWS_PER_GROUP = 100  # about 25 MB: the Hub's viewer refuses groups over 286 MiB
FOOTER_KEY = b"sascf"
COLUMNS = {
    "scene": "string",
    "codec": "string",
    "label": "int8",
    "condition": "string",
    "id": "int64",
    "key": "string",
    "speaker": "string",
    "location": "string",
    "speech_end": "float32",
}
Row = dict[str, Any]  # the columns that a reader asked for, by name


@dataclass(frozen=True, kw_only=True)
class Footer(Origin):
    rows: int
    samples: int
    clipped_samples: int
    digest: str


class ContentDigest:
    """A digest of rows, whichever version of pyarrow stored them."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, row: Row) -> None:
        labels = {name: value for name, value in row.items() if name not in ("audio", "speech_end")}
        stored_speech_end = float(np.float32(row["speech_end"]))
        self._hash.update(digest_of(labels, stored_speech_end).encode())
        self._hash.update(row["audio"])

    def __str__(self) -> str:
        return self._hash.hexdigest()


def write_shard(
    path: Path,
    clips: Iterable[Rendered],
    *,
    condition: str,
    codec: str,
    rate: int,
    origin: Origin,
    provenance: Mapping[str, object],
) -> None:
    """Label, encode and store the clips. The footer gets `origin`, `provenance`, counts and the rows' digest."""
    schema, digest = _schema(rate, condition), ContentDigest()
    lengths, clipped_counts = [], []

    def stored_row(clip: Rendered) -> Row:
        pcm, clipped = to_pcm(clip.audio)
        lengths.append(len(pcm))
        clipped_counts.append(clipped)
        values = vars(clip.labels) | {
            "audio": encode_flac(pcm, rate),
            "codec": codec,
            "label": label_of(condition, codec),
            "condition": condition,
            "key": row_key(condition, codec, clip.labels, pcm),
            "speech_end": clip.speech_end_s,
        }
        row = {name: values[name] for name in schema.names}
        digest.add(row)
        return row | {"audio": {"bytes": row["audio"], "path": f"{row['key']}.flac"}}

    rows = map(stored_row, clips)
    plain = schema.names[1:]  # FLAC gains nothing from a dictionary, statistics or compression
    options = {"compression": "none", "use_dictionary": plain, "write_statistics": plain, "write_page_index": True}
    with atomic(path) as partial, partial.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))
        footer = Footer(
            device=origin.device or "cpu",
            precision=origin.precision or "float32",
            weights=origin.weights,
            rows=len(lengths),
            samples=sum(lengths),
            clipped_samples=sum(clipped_counts),
            digest=str(digest),
        )
        stored = {"format": FORMAT, "provenance": provenance, **asdict(footer)}
        writer.add_key_value_metadata({FOOTER_KEY: json.dumps(stored)})


def _schema(rate: int, condition: str) -> pa.Schema:
    columns = COLUMNS | ({"target": "string"} if condition == CONVERTED else {})
    features: dict[str, object] = {"audio": {"_type": "Audio", "sampling_rate": rate}}
    features |= {name: {"_type": "Value", "dtype": kind} for name, kind in columns.items()}
    audio = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    fields = [("audio", audio), *((name, pa.type_for_alias(kind)) for name, kind in columns.items())]
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


def read_footer(path: Path) -> Footer:
    try:
        with path.open("rb") as file:
            return TypeAdapter(Footer).validate_json((pq.read_metadata(file).metadata or {})[FOOTER_KEY])
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise _damaged(path) from error


def is_stamped(path: Path) -> bool:
    """Whether sascf wrote this Parquet file, be it a shard or a feature table."""
    try:
        with path.open("rb") as file:
            return FOOTER_KEY in (pq.read_metadata(file).metadata or {})
    except (pa.ArrowException, OSError):
        return False


def read_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    """Rows in order, one group in memory at a time. `audio` holds FLAC bytes."""
    try:
        with path.open("rb") as file:
            shard = pq.ParquetFile(file)
            for group in range(shard.num_row_groups):
                for row in shard.read_row_group(group, columns, use_threads=False).to_pylist():
                    yield row | {"audio": row["audio"]["bytes"]} if "audio" in row else row
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> SascfError:
    return SascfError(
        f"{path} is {'truncated or damaged' if path.exists() else 'missing'}. `sascf verify` prints the repair."
    )
