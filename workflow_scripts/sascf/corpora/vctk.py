"""VCTK, releases 0.80 and 0.92."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sascf.corpora.archives import download_archives
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Entry, Listing, find_marker
from sascf.errors import SascfError
from sascf.storage.download import Remote
from sascf.storage.listing import list_audio

if TYPE_CHECKING:
    from sascf.corpora.settings import Speech

ARCHIVES = (
    Remote(
        "VCTK-Corpus-0.92.zip",
        "https://datashare.ed.ac.uk/server/api/core/bitstreams/535f4286-e54c-4038-838c-a02285e32cb2/content",
        "f96258be9fdc2cbff6559541aae7ea4f59df3fcaf5cf963aae5ca647357e359c",
    ),
)


def list_vctk(path: Path, microphone: str) -> Listing:
    """Speakers come from folder names: the speaker table lacks p280, and s5 is no `p` number."""
    audio = find_marker(path, ("wav48_silence_trimmed", "wav48"))
    if audio is None:
        raise SascfError(
            f"{path} has no wav48 or wav48_silence_trimmed folder. Correct the path, or use corpus: folder."
        )
    found = list_audio(audio).named_as_audio()
    listing = Listing(audio.parent, skipped=found.left_out)
    takes: dict[str, Entry] = {}
    for file in found.files:
        speaker, nested, _ = file.partition("/")
        if not nested:
            listing.skipped["outside a speaker's folder"] += 1
            continue
        # Both microphones heard the same take. p280 and p315 have only the first.
        stem = file.rpartition(".")[0].lower()
        take = re.sub(r"_mic[12]$", "", stem)
        if take not in takes or stem.endswith(microphone):
            takes[take] = Entry(f"{audio.name}/{file}", speaker)
    listing.entries = sorted(takes.values())
    return listing


KIND = CorpusKind(
    "vctk",
    "speech",
    lambda path, corpus: list_vctk(path, cast("Speech", corpus).microphone),
    credit="CSTR VCTK Corpus: C. Veaux, J. Yamagishi and K. MacDonald, University of Edinburgh",
    licence="CC BY 4.0 (release 0.92) or ODC-By 1.0 (release 0.80)",
    fetch=lambda path: download_archives(ARCHIVES, path),
    download_gb=24,  # the archive and its content together
)
