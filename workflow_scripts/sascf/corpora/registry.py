"""The kinds of corpus, each described by its own module. No audio library is imported, so dry runs can read it."""

from pathlib import Path
from typing import TYPE_CHECKING

from sascf.corpora import folder, kaldi, lhotse, sample, table, tau, vctk
from sascf.corpora.kind import Content, CorpusKind
from sascf.corpora.listing import Listing
from sascf.errors import SascfError
from sascf.storage.listing import describe_left_out

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

CORPORA: dict[Content, dict[str, CorpusKind]] = {"speech": {}, "scenes": {}}


def register_corpus(*kinds: CorpusKind) -> None:
    for kind in kinds:
        CORPORA[kind.content][kind.name] = kind


register_corpus(sample.SPEECH, sample.SCENES, vctk.KIND, tau.KIND, folder.SPEECH, folder.SCENES)
register_corpus(*table.KINDS, *kaldi.KINDS, *lhotse.KINDS)


def list_corpus(corpus: Corpus, path: Path, key: str) -> Listing:
    """The recordings at `path`. `key` is the corpus's place in the config, for errors."""
    if corpus.kind.takes_file:
        if not path.is_file() and not path.is_dir():
            raise SascfError(f"{key}.path: there is no file {path}. Correct the path.")
    elif not path.is_dir():
        remedy = "set corpus: table" if path.is_file() else "unpack the corpus there"
        raise SascfError(f"{key}.path: {path} is not a folder. Correct the path, or {remedy}.")
    listing = corpus.kind.list_recordings(path, corpus)
    if not listing.entries:
        skipped = describe_left_out(listing.skipped)
        raise SascfError(f"{key}.path: {path} holds no {corpus.corpus} recordings.{skipped} Check its layout.")
    return listing
