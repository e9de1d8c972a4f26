"""The kinds of corpus: listing them, crediting them and downloading them. No audio library is imported."""

from __future__ import annotations

import zipfile
from pathlib import Path

from sascf.corpora import tau, vctk
from sascf.corpora.folder import list_folder
from sascf.corpora.listing import Listing
from sascf.corpora.settings import Corpus, Speech
from sascf.errors import SascfError
from sascf.storage.download import Remote, fetch_missing

PUBLISHED = {"vctk": vctk, "tau": tau}


def list_corpus(corpus: Corpus, folder: Path, key: str) -> Listing:
    """`key` is the corpus's place in the config, for errors."""
    if not folder.is_dir():
        raise SascfError(f"{key}.path: {folder} is not a folder. Correct the path, or unpack the corpus there.")
    if isinstance(corpus, Speech) and corpus.corpus == "vctk":
        listing = vctk.list_vctk(folder, corpus.microphone)
    elif corpus.corpus == "tau":
        listing = tau.list_tau(folder)
    else:
        listing = list_folder(folder, scenes=not isinstance(corpus, Speech))
    if not listing.entries:
        skipped = "".join(f" Files {reason}: {count}." for reason, count in listing.skipped.items())
        raise SascfError(f"{key}.path: {folder} holds no {corpus.corpus} recordings.{skipped} Check its layout.")
    return listing


def credit_and_licence(corpus: Corpus) -> tuple[str, str]:
    if corpus.corpus in PUBLISHED:
        return PUBLISHED[corpus.corpus].CREDIT, PUBLISHED[corpus.corpus].LICENCE
    if corpus.corpus == "folder":
        return "Recordings supplied by whoever built this dataset", "not stated: ask them"
    if isinstance(corpus, Speech):
        return "Harvard phrases by four talkers: NIST, from its mcvqoe-mouth2ear package", "public domain"
    return "Generated noise, not recordings", "no restrictions"


def download_archives(archives: tuple[Remote, ...], folder: Path) -> None:
    """Fetch and unpack one archive at a time. A marker follows each, so an interrupted download goes on."""
    for archive in archives:
        unpacked = folder / f".{archive.name}.unpacked"
        if not unpacked.exists():
            fetch_missing((archive,), folder)
            try:
                with zipfile.ZipFile(folder / archive.name) as zipped:
                    zipped.extractall(folder)
            except zipfile.BadZipFile as error:
                raise SascfError(f"{folder / archive.name} is damaged. Delete it to download it again.") from error
            unpacked.touch()
        (folder / archive.name).unlink(missing_ok=True)
