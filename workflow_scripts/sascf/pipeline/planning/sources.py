"""The surveys of corpora and weights."""

from pathlib import Path

from sascf.corpora.listing import Listing, way_to_root
from sascf.corpora.scan import Scan
from sascf.dataset.rows import WeightFile
from sascf.pipeline.planning.base import Documents
from sascf.pipeline.weights import Weights
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.tables import csv_text


def scan_documents(scan: Scan, listing: Listing, folder: Path) -> Documents:
    return {
        "table": [document_text(scan.table)],
        "root": [document_text(way_to_root(folder, listing.root))],
        "unusable": [csv_text(("file", "reason"), scan.table.unusable)],
    }


def weight_files(weights: Weights, checksums: Checksums) -> tuple[WeightFile, ...]:
    files = []
    for file in weights.files():
        checksum = checksums.of(file.path)
        files.append(WeightFile(file.name, checksum, published=checksum == file.digest if file.digest else None))
    return tuple(files)
