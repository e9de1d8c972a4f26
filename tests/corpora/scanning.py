"""Scanning a corpus as the workflow does, and writing the tables that describe one."""

import csv

from sascf.corpora.reader import Reader
from sascf.corpora.registry import list_corpus
from sascf.corpora.scan import scan
from sascf.corpora.settings import Speech
from sascf.storage.checksums import Checksums, Memo


class Scanned:
    """With `like`, it has an earlier scan's memos."""

    def __init__(self, path, corpus="table", section=Speech, like=None, **options):
        self.memos = like.memos if like else (Checksums(path.parent / "no-checksums"), Memo(path.parent / "no-memo"))
        listing = list_corpus(section(corpus=corpus, path=path, **options), path, "key")
        found = scan(listing, *self.memos)
        self.recordings, self.unusable = found.table.recordings, dict(found.table.unusable)
        self.skipped, self.summary = +found.skipped, found.summary()
        self.reader = Reader(listing.root, self.memos[0])

    def audio(self, recording):
        return self.reader.read(recording.excerpt())[0]


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
