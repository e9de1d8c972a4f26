"""The surveys of corpora and weights."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sascf.corpora.listing import Listing, way_to_root
from sascf.corpora.scan import Scan
from sascf.dataset.rows import WeightFile
from sascf.pipeline.planning.base import Documents
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.download import Remote
from sascf.storage.tables import csv_text


def scan_documents(scan: Scan, listing: Listing, folder: Path) -> Documents:
    return {
        "table": [document_text(scan.table)],
        "root": [document_text(way_to_root(folder, listing.root))],
        "unusable": [csv_text(("file", "reason"), scan.table.unusable)],
    }


def weight_files(remotes: Sequence[Remote], folder: Path, checksums: Checksums) -> tuple[WeightFile, ...]:
    files = []
    for remote in remotes:
        checksum = checksums.of(folder / remote.name)
        files.append(WeightFile(remote.name, checksum, published=checksum == remote.digest if remote.digest else None))
    return tuple(files)
