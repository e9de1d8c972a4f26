"""What all surveys and plans share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sascf.audio.levels import Levels
from sascf.corpora.recordings import Recording
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.files import write_text
from sascf.storage.tables import csv_text

if TYPE_CHECKING:
    from sascf.corpora.reader import Reader

Documents = dict[str, list[str]]  # by the name of a rule's output: one text for each of its files


class Scanned(NamedTuple):
    recordings: list[Recording]
    root: Path
    checksums: Checksums

    def reader(self) -> Reader:
        from sascf.corpora.reader import Reader  # a plan of short recordings needs no decoder

        return Reader(self.root, self.checksums)

    def levels(self, recording: Recording) -> Levels:
        return self.reader().levels(recording)


def write_documents(documents: Documents, **files: list[Path]) -> None:
    for name, texts in documents.items():
        for path, text in zip(files[name], texts, strict=True):
            write_text(path, text)


def planned_documents(rows: Sequence[Mapping[str, object]], slices: Mapping[str, Sequence[object]]) -> Documents:
    table = csv_text(list(rows[0]), (list(row.values()) for row in rows))
    return {"table": [table]} | {name: list(map(document_text, values)) for name, values in slices.items()}
