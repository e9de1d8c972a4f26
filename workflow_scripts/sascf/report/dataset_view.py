"""What the report shows of the dataset itself, read from its manifests and shards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sascf.audio.encoding import decode
from sascf.dataset.card import contents_of, health_text
from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.dataset.manifest import Entry, listed_shards, require_manifests
from sascf.dataset.shards import Row, read_rows
from sascf.report import figures


@dataclass(frozen=True, kw_only=True)
class Example:
    title: str
    about: str
    label: str
    sound: str  # a data URI, as is the picture
    picture: str


@dataclass(frozen=True, kw_only=True)
class CodecHealth:
    id: str
    name: str
    health: str
    devices: Sequence[str]
    licence: str


@dataclass(frozen=True, kw_only=True)
class DatasetView:
    header: Sequence[str]  # of `contents`, which is the card's table
    contents: Sequence[Sequence[object]]
    examples: Sequence[Example]
    codecs: Sequence[CodecHealth]


def view_of(dataset: Path) -> DatasetView:
    manifests = require_manifests(dataset)
    contents = contents_of(manifests)
    codecs = [
        CodecHealth(
            id=codec_id,
            name=codec["name"],
            health=health_text(codec["health"]),
            devices=codec["devices"],
            licence=codec["licence"],
        )
        for manifest in manifests.values()
        for codec_id, codec in manifest.get("codecs", {}).items()
    ]
    return DatasetView(
        header=list(contents[0]),
        contents=[list(row.values()) for row in contents],
        examples=_examples([entry for entry in listed_shards(dataset) if entry.split == "test"]),
        codecs=codecs,
    )


def _examples(entries: Sequence[Entry]) -> list[Example]:
    """One clip of every condition, with its first codec. A converted clip comes after its source."""
    rows = []
    for condition in dict.fromkeys(entry.condition for entry in entries):
        own = [entry for entry in entries if entry.condition == condition]
        coded = [entry for entry in own if entry.codec != REAL]
        shown = next(read_rows((coded or own)[0].path))
        if shown.get("target"):
            genuine = (row for entry in own if entry.codec == REAL for row in read_rows(entry.path))
            rows.append(next(row for row in genuine if row["id"] == shown["id"]))
        rows.append(shown)
    return [_example(row) for row in rows]


def _example(row: Row) -> Example:
    voice = f"{row['speaker']} as {row['target']}" if row.get("target") else row["speaker"]
    audio, _ = decode(row["audio"])
    return Example(
        title=f"{row['condition']} · {row['codec']}",
        about=CONDITIONS[row["condition"]].formula if row["condition"] in CONDITIONS else voice,
        label="genuine" if row["label"] else "spoof",
        sound=figures.data_uri("audio/flac", row["audio"]),
        picture=figures.spectrogram(audio),
    )
