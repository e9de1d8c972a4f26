"""Parquet shards that Hugging Face's `datasets` reads, each with a summary of itself in its footer."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from sascf.audio.encoding import encode_flac
from sascf.audio.signal import to_pcm
from sascf.dataset.conditions import CONVERTED, label_of
from sascf.dataset.rows import Origin, Rendered, columns_of, row_key
from sascf.errors import SascfError
from sascf.storage.digests import digest_of
from sascf.storage.files import atomic

FORMAT = 2  # 1 had neither `snr_db` nor extra columns
ROWS_PER_GROUP = 100  # about 25 MB: the Hub's viewer refuses groups over 286 MiB
FOOTER_KEY = b"sascf"
Row = dict[str, Any]  # the columns that a reader asked for, by name


class NewerFormat(SascfError):
    """The shard is not damaged, so making it again would be the wrong cure."""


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
    clips = iter(clips)
    first = list(islice(clips, 1))
    extras = [name for clip in first for name in clip.extras]
    schema, digest = _schema(rate, columns_of(condition, extras)), ContentDigest()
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
            "snr_db": clip.snr_db,
            **clip.extras,
        }
        row = {name: values[name] for name in schema.names}
        digest.add(row)
        return row | {"audio": {"bytes": row["audio"], "path": f"{row['key']!s}.flac"}}

    rows = map(stored_row, chain(first, clips))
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


def _schema(rate: int, columns: Mapping[str, str]) -> pa.Schema:
    features: dict[str, object] = {"audio": {"_type": "Audio", "sampling_rate": rate}}
    features |= {name: {"_type": "Value", "dtype": kind} for name, kind in columns.items()}
    audio = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    fields = [("audio", audio), *((name, pa.type_for_alias(kind)) for name, kind in columns.items())]
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


def read_footer(path: Path) -> Footer:
    try:
        with path.open("rb") as file:
            stored = json.loads((pq.read_metadata(file).metadata or {})[FOOTER_KEY])
        if stored["format"] > FORMAT:
            raise NewerFormat(f"{path} has format {stored['format']}, from a newer sascf. Upgrade sascf to read it.")
        return TypeAdapter(Footer).validate_python(stored)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error


def extra_columns(path: Path) -> list[str]:
    """Those that came from the corpora's tables."""
    try:
        with path.open("rb") as file:
            names = pq.read_schema(file).names
    except (pa.ArrowException, OSError) as error:
        raise _damaged(path) from error
    return [name for name in names[1:] if name not in columns_of(CONVERTED)]


def is_stamped(path: Path) -> bool:
    """Whether sascf wrote this Parquet file, be it a shard or a feature table."""
    try:
        with path.open("rb") as file:
            return FOOTER_KEY in (pq.read_metadata(file).metadata or {})
    except pa.ArrowException, OSError:
        return False


def read_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    """Rows in order, one group in memory at a time. `audio` holds FLAC bytes.

    A column that is asked for, and that the shard lacks, holds None. Format 1 lacks `snr_db`, for example.
    """
    try:
        with path.open("rb") as file:
            shard = pq.ParquetFile(file)
            absent = dict.fromkeys(name for name in columns or () if name not in shard.schema_arrow.names)
            for group in range(shard.num_row_groups):
                for row in shard.read_row_group(group, columns, use_threads=False).to_pylist():
                    row.update(absent)
                    yield row | {"audio": row["audio"]["bytes"]} if "audio" in row else row
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> SascfError:
    return SascfError(
        f"{path} is {'truncated or damaged' if path.exists() else 'missing'}. `sascf verify` prints the repair."
    )
