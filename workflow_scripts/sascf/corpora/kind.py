"""What the registry knows about one kind of corpus."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sascf.corpora.listing import Listing

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

Content = Literal["speech", "scenes"]


@dataclass(frozen=True)
class CorpusKind:
    name: str  # as a config writes it
    content: Content
    list_recordings: Callable[[Path, Corpus], Listing]
    credit: str = "Recordings supplied by whoever built this dataset"
    licence: str = "not stated: ask them"
    fetch: Callable[[Path], None] | None = None  # fills a folder with the corpus, if the config gives no path
    download_gb: float = 0  # the most space that fetching takes at once
    takes_file: bool = False  # its path may be a file
    is_demo: bool = False  # it takes no path, and what is trained on it is not for real use
