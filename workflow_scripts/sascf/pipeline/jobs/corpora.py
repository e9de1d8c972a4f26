"""Downloading and scanning corpora, and planning."""

from __future__ import annotations

from sascf.concurrency import thread_count
from sascf.corpora import recordings
from sascf.corpora.recordings import Table
from sascf.corpora.registry import CORPORA, list_corpus
from sascf.dataset.plan import make_plan, save_plan
from sascf.errors import SascfError
from sascf.pipeline.build import Build
from sascf.storage.tables import write_csv


def download(build: Build, name: str) -> None:
    corpus, marker = (CORPORA["speech"] | CORPORA["scenes"])[name], build.corpus_marker(name)
    print(f"Downloading {corpus.credit}.\nLicence: {corpus.licence}.", flush=True)
    if corpus.fetch:
        corpus.fetch(marker.parent)
    marker.touch()


def scan(build: Build, role: str) -> None:
    corpus, folder = build.corpus(role), build.corpus_folder(role)
    if corpus.kind.is_demo and corpus.kind.fetch:
        corpus.kind.fetch(folder)
    listing = list_corpus(corpus, folder, role.replace("_", "."))
    table = recordings.scan(listing, thread_count())
    write_csv(build.unusable(role), ("file", "reason"), table.unusable)
    table.save(build.recordings(role))
    listed = f" (listed in {build.unusable(role)})" if table.unusable else ""
    skipped = "".join(f" Skipped as {reason}: {count}." for reason, count in listing.skipped.items())
    print(f"{role}: {len(table.recordings)} usable recordings, {len(table.unusable)} unusable{listed}.{skipped}")


def usable_table(build: Build, role: str) -> Table:
    table = Table.load(build.recordings(role))
    bad, limit = len(table.unusable), build.config.max_unusable_share
    total = bad + len(table.recordings)
    if bad > limit * total:
        raise SascfError(
            f"{role}: {bad} of {total} recordings are unusable, which is over the limit of {100 * limit:g} %. "
            f"{build.unusable(role)} lists them. Replace or remove them, or raise max_unusable_share."
        )
    return table


def reader_of(build: Build, role: str) -> recordings.Reader:
    listing = list_corpus(build.corpus(role), build.corpus_folder(role), role.replace("_", "."))
    return recordings.Reader(listing.root, build.recordings(role))


def plan(build: Build) -> None:
    config = build.config
    speech, scenes = (usable_table(build, role).recordings for role in ("speech", "scenes"))
    save_plan(build.plan, make_plan(speech, scenes, config.clips, config.splits.model_dump(), config.seed))
