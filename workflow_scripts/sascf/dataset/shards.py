"""Parquet shards that Hugging Face's `datasets` reads, each with a summary of itself in its footer."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sascf.audio.encoding import encode_flac
from sascf.audio.signal import Audio, to_pcm
from sascf.errors import SascfError
from sascf.storage.digests import digest_of
from sascf.storage.files import atomic

FORMAT = 1
ROWS_PER_GROUP = 100  # about 25 MB: the Hub's viewer refuses groups over 286 MiB
_FOOTER_KEY = "sascf"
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
Row = dict[str, Any]


def row_key(seed: int, condition: str, codec: str, number: int, target: str = "") -> str:
    return f"SAS_{digest_of(seed, condition, codec, number, target)[:16]}"


def schema_of(rate: int, condition: str) -> pa.Schema:
    columns = COLUMNS | ({"target": "string"} if condition == "rvc" else {})
    features: dict[str, Any] = {"audio": {"_type": "Audio", "sampling_rate": rate}}
    features |= {name: {"_type": "Value", "dtype": kind} for name, kind in columns.items()}
    audio = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    fields = [("audio", audio), *((name, pa.type_for_alias(kind)) for name, kind in columns.items())]
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


class ContentDigest:
    """A digest of rows, whichever version of pyarrow stored them."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, row: Row) -> None:
        labels = {name: value for name, value in row.items() if name not in ("audio", "speech_end")}
        self._hash.update(digest_of(labels, _as_float32(row["speech_end"])).encode())
        self._hash.update(row["audio"])

    def __str__(self) -> str:
        return self._hash.hexdigest()


def _as_float32(value: float) -> float:
    return float(np.float32(value))


def write_shard(
    path: Path, clips: Iterable[tuple[Audio, Row]], *, rate: int, condition: str, origin: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns the footer: `origin`, counts, and the digest of the rows."""
    schema, digest = schema_of(rate, condition), ContentDigest()
    counts = {"rows": 0, "samples": 0, "clipped_samples": 0}

    def encoded(audio: Audio, labels: Row) -> Row:
        pcm, clipped = to_pcm(audio)
        for name, amount in zip(counts, (1, len(pcm), clipped), strict=True):
            counts[name] += amount
        row = {"audio": encode_flac(pcm, rate), **labels}
        digest.add(row)
        return row

    rows = (encoded(*clip) for clip in clips)
    plain = schema.names[1:]  # FLAC gains nothing from a dictionary, statistics or compression
    options = {"compression": "none", "use_dictionary": plain, "write_statistics": plain, "write_page_index": True}
    with atomic(path) as partial, partial.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            stored = [row | {"audio": {"bytes": row["audio"], "path": f"{row['key']}.flac"}} for row in group]
            writer.write_table(pa.Table.from_pylist(stored, schema))
        footer = {"format": FORMAT, **origin, **counts, "digest": str(digest)}
        writer.add_key_value_metadata({_FOOTER_KEY: json.dumps(footer)})
    return footer


def read_footer(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return json.loads((pq.read_metadata(file).metadata or {})[_FOOTER_KEY.encode()])
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise _damaged(path) from error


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
