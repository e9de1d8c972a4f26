"""What the report shows of the dataset itself, read from its manifests and shards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sascf.audio.encoding import decode
from sascf.dataset.card import CONTENTS_HEADER, contents_of
from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.dataset.manifest import Entry, entries_of
from sascf.dataset.shards import Row, read_rows
from sascf.dataset.tasks.base import Manifest
from sascf.dataset.tasks.codec.manifest import CodecFacts, CodecManifest
from sascf.report import figures


@dataclass(frozen=True, kw_only=True)
class Example:
    title: str
    about: str
    label: str
    sound: str  # a data URI, as is the picture
    picture: str


@dataclass(frozen=True, kw_only=True)
class DatasetView:
    header: Sequence[str]  # of `contents`, which is the card's table
    contents: Sequence[Sequence[object]]
    examples: Sequence[Example]
    codecs: Mapping[str, CodecFacts]


def view_of(dataset: Path, manifests: Sequence[Manifest]) -> DatasetView:
    entries = [entry for manifest in manifests for entry in entries_of(dataset, manifest)]
    return DatasetView(
        header=CONTENTS_HEADER,
        contents=[condition.cells for condition in contents_of(manifests)],
        examples=_examples([entry for entry in entries if entry.split == "test"]),
        codecs={
            name: facts for each in manifests if isinstance(each, CodecManifest) for name, facts in each.codecs.items()
        },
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
