"""The conversion task's section of the config, and which shards it has."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from sascf.corpora.settings import Corpus, Speech
from sascf.dataset.conditions import CONVERTED, REAL, SPLITS
from sascf.dataset.settings import Clips, Splits
from sascf.dataset.tasks.base import Task
from sascf.errors import SascfError
from sascf.seeding import share_out
from sascf.settings import AnyCase, Folder, split_names
from sascf.voices.catalogue import ConversionSettings
from sascf.voices.registry import CONVERTERS, ConverterSpec

MOST_TARGETS = 1000
LONGEST_ROW_S = 10


class Rvc(ConversionSettings):
    enabled: bool = True
    converter: Annotated[str, AnyCase] = "knn"
    voices: Folder | None = None
    targets: int | tuple[str, ...] = 4
    clips: Clips = 24
    speech: Speech | None = None
    mix_scenes: bool = False

    @field_validator("converter")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in CONVERTERS:
            raise ValueError(f"'{name}' is not a converter. Choose from {', '.join(CONVERTERS)}")
        return name

    @field_validator("targets", mode="before")
    @classmethod
    def _count_or_names(cls, value: Any) -> int | tuple[str, ...]:
        targets: int | tuple[str, ...]
        if str(value).lstrip("-").isdecimal():
            targets = int(value)
        elif isinstance(names := split_names(value), list | tuple):
            targets = tuple(dict.fromkeys(map(str, names)))
        else:
            raise ValueError("must be a count, or a list of names")
        if not 1 <= _count(targets) <= MOST_TARGETS:
            raise ValueError(f"must be 1 to {MOST_TARGETS} voices")
        return targets

    @model_validator(mode="after")
    def _voices_suit_converter(self) -> Self:
        needs_voices = CONVERTERS[self.converter].needs_voices
        if needs_voices and self.voices is None:
            raise ValueError(f"the {self.converter} converter needs voices, the folder of your voice files")
        if not needs_voices and self.voices is not None:
            others = " or ".join(name for name, spec in CONVERTERS.items() if spec.needs_voices)
            raise ValueError(
                f"voices is set, but the {self.converter} converter would not use them. Set converter to {others}"
            )
        return self

    @property
    def voice_folder(self) -> Path | None:
        return self.voices


def _count(targets: int | tuple[str, ...]) -> int:
    return targets if isinstance(targets, int) else len(targets)


class ConversionTask(Task):
    """Jobs know sources and targets by number: the config says how many there are, but only the corpus who they are."""

    name, title, target, plan_file = "rvc", "Converted voices", "rvc", "rvc_plan.csv"

    def __init__(self, corpora: Mapping[str, Corpus], *, settings: Rvc, splits: Splits, shard_size: int) -> None:
        """The first of `corpora` is the speech."""
        self.settings = settings
        self.speech_role = next(iter(corpora))
        self.target_count = _count(settings.targets)
        self.source_count = max(self.target_count, len(SPLITS))
        # Clips follow the speakers into the splits, so that every pair gets the same share.
        speakers = share_out(self.source_count, splits.shares)
        super().__init__(corpora, share_out(settings.clips, speakers), shard_size)

    @property
    def is_enabled(self) -> bool:
        return self.settings.enabled

    def require_enabled(self) -> None:
        if not self.is_enabled:
            raise SascfError(f"The {self.target} target was asked for, but rvc.enabled is false. Set it to true.")

    @property
    def converter(self) -> ConverterSpec:
        return CONVERTERS[self.settings.converter]

    @property
    def groups(self) -> list[tuple[str, str]]:
        return [(CONVERTED, REAL), (CONVERTED, self.converter.codec)]

    @property
    def is_studied(self) -> bool:
        return True

    def _describe_fakes(self, clips: int) -> str:
        return f"{self.settings.converter} conversions, up to {clips:,} clips per class"
