"""The conversion task's section of the config, and which shards it has."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import TypeAdapter, field_serializer, field_validator, model_validator

from sascf.corpora.settings import Corpus, Speech
from sascf.dataset.conditions import CONVERTED, REAL, SPLITS
from sascf.dataset.settings import Clips, Splits
from sascf.dataset.tasks.base import Task
from sascf.errors import SascfError
from sascf.seeding import share_out
from sascf.settings import AnyCase, Folder, split_names
from sascf.voices.catalogue import BASE, PROBE_S, PROBES, ConversionSettings, names_base
from sascf.voices.registry import DEFAULT_CONVERTER, DEFAULT_FOR_VOICES, BaseVoices, ConverterSpec, find_converter

MOST_TARGETS = 1000
LONGEST_ROW_S = 10
_MOST_MATCHING_JOBS = 12


class Rvc(ConversionSettings):
    enabled: bool = True
    converter: Annotated[str, AnyCase] = DEFAULT_CONVERTER
    voices: Literal["base"] | Folder | None = None
    sources: Annotated[Literal["targets", "all"], AnyCase] = "targets"
    targets: int | tuple[str, ...] = 4
    clips: Clips = 24
    speech: Speech | None = None
    mix_scenes: bool = False

    @field_validator("converter")
    @classmethod
    def _registered(cls, name: str) -> str:
        with _as_config_fault():
            find_converter(name)
        return name

    @field_validator("voices", mode="plain")
    @classmethod
    def _base_or_folder(cls, value: Any) -> str | Path | None:
        with _as_config_fault():
            if names_base(value):
                return BASE
        return None if value is None else TypeAdapter(Folder).validate_python(value)

    @field_serializer("voices", when_used="json-unless-none")
    def _as_written(self, voices: str | Path) -> str:
        """A folder that is called base must not come back as the base model."""
        return f"./{voices}" if isinstance(voices, Path) and str(voices).lower() == BASE else str(voices)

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
        spec = find_converter(self.converter)
        if spec.needs_voices and self.voices is None:
            raise ValueError(f"the {self.converter} converter needs voices: {BASE}, or the folder of your voice files")
        if (self.voice_folder and not spec.takes_voices) or (self.voices == BASE and not spec.base):
            raise ValueError(
                f"voices is {self.voices}, but the {self.converter} converter would not use them. "
                f"Set converter to {DEFAULT_FOR_VOICES}, or voices to null"
            )
        if self.voices == BASE and spec.base and _count(self.targets) > len(spec.base.ids):
            raise ValueError(f"the base model has {len(spec.base.ids)} voices, and no two share one. Lower targets")
        return self

    @property
    def voice_folder(self) -> Path | None:
        return self.voices if isinstance(self.voices, Path) else None


@contextmanager
def _as_config_fault() -> Iterator[None]:
    """So that the message gains the key's name."""
    try:
        yield
    except SascfError as error:
        raise ValueError(str(error).removesuffix(".")) from None


def _count(targets: int | tuple[str, ...]) -> int:
    return targets if isinstance(targets, int) else len(targets)


def analysis_jobs(targets: int) -> int:
    """One for each source, where the targets convert each other: every split needs one."""
    return max(targets, len(SPLITS))


class ConversionTask(Task):
    """Jobs know sources and targets by number: the config says how many there are, but only the corpus who they are."""

    name, title, target, plan_file = "rvc", "Converted voices", "rvc", "rvc_plan.csv"

    def __init__(self, corpora: Mapping[str, Corpus], *, settings: Rvc, splits: Splits, shard_size: int) -> None:
        """The first of `corpora` is the speech."""
        self.settings = settings
        self.speech_role = next(iter(corpora))
        self.target_count = _count(settings.targets)
        self.analysis_jobs = analysis_jobs(self.target_count)
        # Where the targets convert each other, clips follow them into the splits, so that every pair gets one share.
        shares = share_out(self.analysis_jobs, splits.shares) if settings.sources == "targets" else splits.shares
        super().__init__(corpora, share_out(settings.clips, shares), shard_size)

    @property
    def is_enabled(self) -> bool:
        return self.settings.enabled

    def require_enabled(self) -> None:
        if not self.is_enabled:
            raise SascfError(f"The {self.target} target was asked for, but rvc.enabled is false. Set it to true.")

    @property
    def converter(self) -> ConverterSpec:
        return find_converter(self.settings.converter)

    @property
    def base(self) -> BaseVoices | None:
        """The model whose voices speak the targets, if the config asks for them."""
        return self.converter.base if self.settings.voices == BASE else None

    @cached_property
    def id_shares(self) -> dict[str, list[int]]:
        """The base model's speaker ids, shared out between the slots of the jobs that try them."""
        ids = self.base.ids if self.base else range(0)
        jobs = min(self.target_count, _MOST_MATCHING_JOBS, len(ids))
        return {str(slot): list(ids[slot::jobs]) for slot in range(jobs)}

    @property
    def matching_audio_s(self) -> float:
        """The most that one of those jobs resynthesises."""
        return max(map(len, self.id_shares.values()), default=0) * self.target_count * PROBES * PROBE_S

    @property
    def groups(self) -> list[tuple[str, str]]:
        return [(CONVERTED, REAL), (CONVERTED, self.converter.codec)]

    @property
    def is_studied(self) -> bool:
        return True

    def _describe_fakes(self, clips: int) -> str:
        return f"{self.settings.converter} conversions, up to {clips:,} clips per class"
