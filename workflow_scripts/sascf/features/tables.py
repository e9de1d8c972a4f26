"""Stored features: a Parquet table per shard, with a row per block and a stamp that says what the table holds."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sascf.audio.signal import Audio
from sascf.errors import SascfError
from sascf.features.blocks import BLOCK_S, HOP_S
from sascf.features.cues import CUES, measure_cues
from sascf.features.sets import FeatureSet, Measured
from sascf.storage.files import atomic

FORMAT = 1
TEXT_COLUMNS = ("key", "split", "condition", "codec", "scene", "speaker", "location", "target", "channel")
CUE_COLUMNS = tuple(f"cue_{name}" for name in CUES)
_LABEL_TYPES = dict.fromkeys(TEXT_COLUMNS, pa.string()) | {"id": pa.int64(), "label": pa.int8(), "snr_db": pa.float64()}
_BLOCK_TYPES = {"block": pa.int32(), "speech": pa.bool_(), "weight": pa.float32()}
BLOCK_COLUMNS = tuple(_BLOCK_TYPES)
_CLIPS_PER_GROUP = 1000
_KEY, _SHORT_CLIPS_KEY = b"sascf", b"sascf.short_clips"


@dataclass(frozen=True)
class ShardName:
    """Which shard of the dataset a table was measured from."""

    condition: str
    codec: str
    name: str  # such as train-00000


@dataclass(frozen=True, kw_only=True)
class ClipLabels:
    """What a table repeats for each block of a clip. Text that does not apply is empty."""

    id: int
    key: str
    label: int
    split: str
    condition: str
    codec: str
    scene: str = ""
    speaker: str = ""
    location: str = ""
    target: str = ""
    channel: str = ""  # what degraded this copy
    snr_db: float | None = None  # if it is a mixture


@dataclass(frozen=True)
class Stamp:
    """What a table says of itself."""

    features: str
    version: int
    shard: ShardName
    blocks: int
    short_clips: Sequence[ClipLabels]  # under a second long, and so without a row
    provenance: Mapping[str, object] | None


class Clip(NamedTuple):
    audio: Audio
    rate: int
    labels: ClipLabels
    speech_end_s: float


class _MeasuredClip(NamedTuple):
    labels: ClipLabels
    speech_end_s: float
    cues: tuple[float, ...]
    blocks: Measured


def write_features(
    path: Path,
    clips: Iterable[Clip],
    feature_set: FeatureSet,
    *,
    shard: ShardName,
    provenance: Mapping[str, object] | None = None,
) -> None:
    """Measure the clips and store their blocks. `provenance` is plain JSON, which `read_stamp` gives back."""
    stamp = {
        "format": FORMAT,
        "features": feature_set.name,
        "version": feature_set.version,
        "shard": asdict(shard),
        "provenance": provenance,
    }
    clip_types = _LABEL_TYPES | dict.fromkeys(CUE_COLUMNS if feature_set.has_cues else (), pa.float32())
    feature_types = dict.fromkeys(feature_set.columns, pa.float32())
    schema = pa.schema(clip_types | _BLOCK_TYPES | feature_types, {_KEY: json.dumps(stamp)})
    options = {"compression": "zstd", "use_dictionary": list(clip_types), "write_statistics": False}
    measured = (_measure(clip, feature_set) for clip in clips)
    short_clips = []
    with atomic(path) as partial, partial.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
        while group := list(islice(measured, _CLIPS_PER_GROUP)):
            writer.write_table(pa.table(_columns(group), schema=schema))
            short_clips += [asdict(clip.labels) for clip in group if not len(clip.blocks.weights)]
        writer.add_key_value_metadata({_SHORT_CLIPS_KEY: json.dumps(short_clips)})


def _measure(clip: Clip, feature_set: FeatureSet) -> _MeasuredClip:
    cues = measure_cues(clip.audio, clip.rate) if feature_set.has_cues else ()
    return _MeasuredClip(clip.labels, clip.speech_end_s, cues, feature_set.measure(clip.audio, clip.rate))


def _columns(clips: Sequence[_MeasuredClip]) -> list[object]:
    """In the schema's order: labels, cues, the block's own columns, and its features."""
    block_counts = [len(clip.blocks.weights) for clip in clips]
    clip_of = np.repeat(np.arange(len(clips)), block_counts)
    numbers = np.concatenate([np.arange(count, dtype=np.int32) for count in block_counts])
    labels = [
        pa.array([getattr(clip.labels, name) for clip in clips], kind).take(clip_of)
        for name, kind in _LABEL_TYPES.items()
    ]
    cues = np.array([clip.cues for clip in clips], np.float32)[clip_of]
    speech_end_s = np.array([clip.speech_end_s for clip in clips])[clip_of]
    weights = np.concatenate([clip.blocks.weights for clip in clips])
    values = np.concatenate([clip.blocks.values for clip in clips])
    return [*labels, *cues.T, numbers, holds_speech(numbers, speech_end_s), weights, *values.T]


def holds_speech(numbers: NDArray[np.int32], speech_end_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """At least half of the block lies within the utterance. The first block always counts, however short that is."""
    middle_s = numbers * HOP_S + BLOCK_S / 2
    return (middle_s <= speech_end_s) | ((numbers == 0) & (speech_end_s > 0))


def read_features(path: Path) -> pa.Table:
    with _opened(path) as stored:
        _stamp_of(stored, path)  # refuses a newer format
        table = stored.read(use_threads=False)
    if "snr_db" not in table.column_names:  # sascf 0.1.0 had one SNR for a whole build
        table = table.append_column("snr_db", pa.nulls(len(table), _LABEL_TYPES["snr_db"]))
    return table


def read_stamp(path: Path) -> Stamp:
    """Reads only the table's footer."""
    with _opened(path) as stored:
        return _stamp_of(stored, path)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with path.open("rb") as file:
            yield pq.ParquetFile(file)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise SascfError(f"{path} is missing or damaged. Delete it, and run the features target again.") from error


def _stamp_of(stored: pq.ParquetFile, path: Path) -> Stamp:
    stamp = json.loads(stored.metadata.metadata[_KEY])
    if stamp["format"] > FORMAT:
        raise SascfError(f"{path} has format {stamp['format']}, from a newer sascf. Upgrade sascf to read it.")
    short_clips = json.loads(stored.metadata.metadata.get(_SHORT_CLIPS_KEY, "[]"))
    return Stamp(
        features=stamp["features"],
        version=stamp["version"],
        shard=ShardName(**stamp["shard"]) if "shard" in stamp else _shard_of_an_early_table(path),
        blocks=stored.metadata.num_rows,
        short_clips=[ClipLabels(**labels) for labels in short_clips],
        provenance=stamp.get("provenance"),
    )


def _shard_of_an_early_table(path: Path) -> ShardName:
    """sascf 0.1.0 recorded a table's shard nowhere but in its place."""
    return ShardName(condition=path.parent.parent.name, codec=path.parent.name, name=path.stem)
