"""The validated config. `config.yaml` explains each key."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from sascf.codecs.registry import CODECS, codec_id
from sascf.corpora.settings import Scenes, Speech
from sascf.dataset.conditions import CONDITIONS, condition_name
from sascf.errors import SascfError
from sascf.settings import AnyCase, Folder, Section, split_names
from sascf.study.settings import DetectionSettings
from sascf.voices.catalogue import ConversionSettings

MOST_CLIPS = 1_000_000
MOST_SHARDS = 2000  # per condition and codec
MOST_TARGETS = 1000

Listed = BeforeValidator(split_names)
Distinct = AfterValidator(lambda names: tuple(dict.fromkeys(names)))
Clips = Annotated[int, Field(ge=3, le=MOST_CLIPS)]
CodecId = Annotated[str, AfterValidator(codec_id)]
Decibels = Annotated[float, Field(ge=-90, le=0)]


class Splits(Section):
    train: float = Field(0.7, gt=0)
    validation: float = Field(0.1, gt=0)
    test: float = Field(0.2, gt=0)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if abs((total := self.train + self.validation + self.test) - 1) > 0.011:
            raise ValueError(f"train, validation and test must add up to 1, not {total:g}")
        return self


class Mix(Section):
    sample_rate: int = Field(16000, ge=8000, le=48000)
    speech_dbfs: Decibels = -20
    scene_dbfs: Decibels = -30
    peak: float = Field(0.99, ge=0.01, le=1)
    seconds: float = Field(10, ge=1, le=60)

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)


class Rvc(ConversionSettings):
    enabled: bool = True
    converter: Annotated[Literal["knn", "rvc"], AnyCase] = "knn"
    voices: Folder | None = None
    targets: int | tuple[str, ...] = 4
    clips: Clips = 24
    speech: Speech | None = None
    mix_scenes: bool = False

    @field_validator("targets", mode="before")
    @classmethod
    def _count_or_names(cls, value: Any) -> Any:
        if str(value).lstrip("-").isdecimal():
            count = targets = int(value)
        elif isinstance(names := split_names(value), list | tuple):
            count = len(names := tuple(dict.fromkeys(map(str, names))))
            targets = names  # type: ignore[assignment]
        else:
            raise ValueError("must be a count, or a list of names")
        if not 1 <= count <= MOST_TARGETS:
            raise ValueError(f"must be 1 to {MOST_TARGETS} voices")
        return targets

    @model_validator(mode="after")
    def _voices_suit_converter(self) -> Self:
        if self.converter == "rvc" and self.voices is None:
            raise ValueError("the rvc converter needs voices, the folder of your voice files")
        if self.converter == "knn" and self.voices is not None:
            raise ValueError("voices is set, but the knn converter would not use them. Set converter to rvc")
        return self

    @property
    def target_count(self) -> int:
        return self.targets if isinstance(self.targets, int) else len(self.targets)


class Config(Section):
    results: Folder = Path("results")
    seed: int = Field(0, ge=0, lt=2**31)
    speech: Speech = Speech()
    scenes: Scenes = Scenes()
    max_unusable_share: float = Field(0.01, ge=0, le=1)
    clips: Clips = 24
    splits: Splits = Splits()
    shard_size: int = Field(1000, ge=1)
    codecs: Annotated[tuple[CodecId, ...], Listed, Distinct] = ("GL", "OPUS")
    codec_options: dict[CodecId, dict[str, float]] = Field(default_factory=dict)
    conditions: Annotated[tuple[Annotated[str, AfterValidator(condition_name)], ...], Listed, Distinct] = Field(
        tuple(CONDITIONS), min_length=1
    )
    mix: Mix = Mix()
    weights: Folder = Path("weights")
    device: Annotated[str, AnyCase] = "auto"
    health_check: bool = True
    check_disk_space: bool = True
    rvc: Rvc = Rvc()
    detection: DetectionSettings = DetectionSettings()

    @field_validator("results")
    @classmethod
    def _no_wildcard(cls, folder: Path) -> Path:
        if re.search("[{}]", str(folder)):
            raise ValueError("Snakemake reads braces in an output path as wildcards. Name a link to this folder")
        return folder

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise ValueError(f"must be auto, cpu, cuda or cuda:N, not '{device}'")
        return device

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for codec, options in self.codec_options.items():
            try:
                CODECS[codec].settings(options)
            except ValueError as error:
                raise ValueError(f"codec_options.{codec}: {error}") from None
        if not self.codecs and any(CONDITIONS[name].coded for name in self.conditions):
            raise ValueError("codecs: name at least one, or set conditions to [M_rr]")
        if (most := max(self.clips, self.rvc.clips)) > MOST_SHARDS * self.shard_size:
            raise ValueError(f"shard_size: {most} clips would need over {MOST_SHARDS} shards. Raise it")
        return self

    def options_of(self, codec: str) -> dict[str, float]:
        return CODECS[codec].settings(self.codec_options.get(codec, {}))


def load_config(values: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(dict(values))
    except ValidationError as error:
        faults = [_describe(fault) for fault in error.errors() if fault["type"] != "too_short" or not fault["input"]]
        raise SascfError("\n".join(["The config is not valid:", *dict.fromkeys(faults)])) from None


def _describe(fault: Mapping[str, Any]) -> str:
    keys = [key for key in fault["loc"] if isinstance(key, str) and key != "[key]"]
    if fault["type"] == "extra_forbidden":
        known = _keys_of(keys[:-1])
        close = difflib.get_close_matches(keys[-1].lower(), known, n=1)
        problem = f"no such key. Did you mean {close[0]}?" if close else f"no such key. Choose from {', '.join(known)}."
    elif fault["type"] == "value_error":
        problem = f"{fault['ctx']['error']}."
    elif fault["type"] == "model_type":
        problem = f"must hold keys ({', '.join(_keys_of(keys))}), not {fault['input']!r}."
    elif fault["type"] == "too_short":
        problem = "must not be empty."
    else:
        problem = f"{fault['msg'].removeprefix('Input ').replace('tuple', 'list')}, not {fault['input']!r}."
    return f"  {'.'.join(keys)}: {problem}" if keys else f"  {problem}"


def _keys_of(path: list[str]) -> list[str]:
    section: Any = Config
    for key in path:
        if key in section.model_fields:  # otherwise it is a name in a dict of sections
            kind = section.model_fields[key].annotation
            section = next((each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields")), section)
    return list(section.model_fields)
