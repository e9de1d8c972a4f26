"""Stored features: a Parquet table per shard, with a row per block."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sascf.audio.signal import Audio
from sascf.errors import SascfError
from sascf.features.blocks import BLOCK_S, HOP_S
from sascf.features.cues import CUES, measure_cues
from sascf.features.sets import FeatureSet
from sascf.storage.files import atomic

FORMAT = 1
TEXT_COLUMNS = ("key", "split", "condition", "codec", "scene", "speaker", "location", "target", "channel")
CUE_COLUMNS = tuple(f"cue_{name}" for name in CUES)
BLOCK_COLUMNS = ("block", "speech", "weight")
_CLIPS_PER_GROUP = 1000
_KEY = b"sascf"


def write_features(path: Path, clips: Iterable[tuple[Audio, int, Mapping[str, Any]]], feature_set: FeatureSet) -> None:
    """`clips` are audio, rate and labels. The study's table also holds each clip's cues, for the audit."""
    cues = CUE_COLUMNS if feature_set.name == "study" else ()
    kinds = dict.fromkeys(TEXT_COLUMNS, pa.string()) | {"id": pa.int64(), "label": pa.int8()}
    kinds |= dict.fromkeys(cues, pa.float32())
    blocks = {"block": pa.int32(), "speech": pa.bool_(), "weight": pa.float32()}
    stamp = {"format": FORMAT, "features": feature_set.name, "version": feature_set.version}
    schema = pa.schema(kinds | blocks | dict.fromkeys(feature_set.columns, pa.float32()), {_KEY: json.dumps(stamp)})

    def measured(audio: Audio, rate: int, labels: Mapping[str, Any]) -> tuple[dict[str, Any], Any, Any]:
        own = {name: labels.get(name) or "" for name in TEXT_COLUMNS}
        own |= {name: labels[name] for name in ("id", "label", "speech_end")}
        own |= dict(zip(cues, measure_cues(audio, rate) if cues else (), strict=True))
        return own, *feature_set.measure(audio, rate)

    results = (measured(*clip) for clip in clips)
    options = {"compression": "zstd", "use_dictionary": list(kinds), "write_statistics": False}
    with atomic(path) as partial, partial.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
        while group := list(islice(results, _CLIPS_PER_GROUP)):
            labels, values, weights = zip(*group, strict=True)
            clip_of = np.repeat(np.arange(len(group)), [len(each) for each in weights])
            number = np.concatenate([np.arange(len(each), dtype=np.int32) for each in weights])
            speech_end = np.array([each["speech_end"] for each in labels])[clip_of]
            columns = [pa.array([each[name] for each in labels], kind).take(clip_of) for name, kind in kinds.items()]
            columns += [number, holds_speech(number, speech_end), np.concatenate(weights), *np.concatenate(values).T]
            writer.write_table(pa.table(columns, schema=schema))


def holds_speech(number: np.ndarray[Any, Any], speech_end_s: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """At least half of the block lies within the utterance. The first block always counts, however short that is."""
    return (number * HOP_S + BLOCK_S / 2 <= speech_end_s) | ((number == 0) & (speech_end_s > 0))


def read_features(path: Path) -> pa.Table:
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read(use_threads=False)
        version = json.loads(table.schema.metadata[_KEY])["format"]
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        raise SascfError(f"{path} is missing or damaged. Delete it, and run the features target again.") from error
    if version > FORMAT:
        raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
    return table


def count_blocks(path: Path) -> int:
    try:
        with path.open("rb") as file:
            return pq.read_metadata(file).num_rows
    except (pa.ArrowException, OSError):
        return len(read_features(path))  # which says what is wrong
