"""Fetching and surveying what a build is made from: corpora and weights."""

from pathlib import Path
from typing import Any

from sascf.corpora.kind import Content
from sascf.corpora.registry import CORPORA, list_corpus
from sascf.corpora.scan import scan as scan_listing
from sascf.corpora.settings import corpus_holding
from sascf.pipeline.job import Output, Outputs
from sascf.pipeline.planning.base import write_documents
from sascf.pipeline.planning.sources import scan_documents, weight_files
from sascf.pipeline.weights import Weights
from sascf.storage.checksums import Checksums, Memo
from sascf.storage.documents import document_text
from sascf.storage.files import write_text


def download_corpus(*, content: Content, kind: str, marker: Output) -> None:
    corpus = CORPORA[content][kind]
    print(f"Fetching {corpus.credit}.\nLicence: {corpus.licence}.", flush=True)
    if corpus.fetch:
        corpus.fetch(marker.parent)
    write_text(marker, "")


def scan(
    *,
    role: str,
    content: Content,
    corpus: dict[str, Any],
    folder: Path,
    results: Path,
    checksums: Path,
    findings: Path,
    table: Outputs,
    root: Outputs,
    unusable: Outputs,
) -> None:
    listing = list_corpus(corpus_holding(content, corpus), folder, role.replace("_", ".")).without(results)
    memos = Checksums(checksums), Memo(findings)
    found = scan_listing(listing, *memos)
    for memo in memos:
        memo.save()
    write_documents(scan_documents(found, listing, folder), table=table, root=root, unusable=unusable)
    print(f"{role}: {found.summary()}")
    if found.table.unusable:
        print(f"The unusable ones are listed in {unusable[0]}.")


def download_weights(*, weights: Weights, checksums: Path, files: Output) -> None:
    weights.fetch()
    memo = Checksums(checksums)
    write_text(files, document_text(weight_files(weights, memo)))
    memo.save()
