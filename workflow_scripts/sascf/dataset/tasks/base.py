"""What a task tells the rest of the factory: which shards it will make and, in its manifest, which it has made."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from sascf.corpora.settings import Corpus
from sascf.dataset import markdown
from sascf.dataset.rows import WeightFile
from sascf.dataset.settings import Mix
from sascf.dataset.sharding import Portion, Shard, portions_of

MANIFEST_FORMAT = 2
_PUBLISHED = {True: "yes", False: "**no**", None: "unknown: no digest is published"}


class Task(ABC):
    """A task as one config sets it."""

    name: ClassVar[str]
    title: ClassVar[str]
    target: ClassVar[str]  # the workflow's target that builds it
    plan_file: ClassVar[str]

    def __init__(self, corpora: Mapping[str, Corpus], split_sizes: Mapping[str, int], shard_size: int) -> None:
        """`corpora` are keyed by their role in the config. `split_sizes` count clips per condition and codec."""
        self.corpora, self.split_sizes = corpora, split_sizes
        self.portions: dict[str, Portion] = {each.name: each for each in portions_of(split_sizes, shard_size)}

    @property
    def is_enabled(self) -> bool:
        return True

    def portions_in(self, split: str) -> list[str]:
        return [name for name, portion in self.portions.items() if portion.split == split]

    @property
    @abstractmethod
    def groups(self) -> list[tuple[str, str]]:
        """Each condition and codec that has rows."""

    @property
    @abstractmethod
    def is_studied(self) -> bool:
        """Whether it has genuine and fake speech to train on."""

    @abstractmethod
    def _describe_fakes(self, clips: int) -> str: ...

    @cached_property
    def shards(self) -> list[Shard]:
        return [Shard(*group, portion) for group in self.groups for portion in self.portions.values()]

    @property
    def training_data(self) -> str:
        """In words, for a detector to say what it was trained on."""
        sources = " in ".join(f"{corpus.corpus} {corpus.content}" for corpus in self.corpora.values())
        return f"{sources}, {self._describe_fakes(self.split_sizes['train'])}"


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ShardSummary(Stored):
    condition: str
    codec: str
    split: str
    rows: int
    samples: int
    clipped_samples: int
    digest: str
    device: str
    precision: str


class Source(Stored):
    credit: str
    licence: str
    recordings: int
    unusable: int


class Manifest(Stored):
    """The shards of one task that belong to the dataset, and what their records say."""

    task: ClassVar[type[Task]]

    format: int = MANIFEST_FORMAT
    settings: dict[str, Any]  # a part of a config
    sources: dict[str, Source]  # by role
    shards: dict[str, ShardSummary]  # by path within the dataset
    extra_columns: tuple[str, ...] = ()  # from the corpora's tables

    @cached_property
    def mix(self) -> Mix:
        return Mix(**self.settings["mix"])

    @abstractmethod
    def describe(self, condition: str) -> tuple[str, str]:
        """A condition's audio and its label, in words."""

    @abstractmethod
    def is_mixed(self, condition: str) -> bool:
        """Whether its rows came out of the mixer, and so have its peak."""

    @abstractmethod
    def card_section(self) -> str: ...


def weights_table(files: Iterable[tuple[str, WeightFile]]) -> str:
    """For the card, from pairs of a model and one of its files."""
    rows = [(model, file.file, file.sha256, markdown.Markup(_PUBLISHED[file.published])) for model, file in files]
    return "\n" + markdown.table(["model", "file", "SHA-256", "the published file"], rows) if rows else ""
