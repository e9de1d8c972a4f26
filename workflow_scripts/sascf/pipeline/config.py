"""The validated config. `config.yaml` explains each key."""

import difflib
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from sascf.codecs.outside.settings import CONFIG_FOLDERS
from sascf.codecs.registry import CODECS, CodecName, CustomCodecs, Variant, choose_codec
from sascf.corpora.settings import Corpus, Scenes, Speech
from sascf.dataset.conditions import CONDITIONS, DEFAULT_CONDITIONS, SCENES, SPEECH, condition_name
from sascf.dataset.settings import Clips, Mix, Splits
from sascf.dataset.tasks.base import Task
from sascf.dataset.tasks.codec.task import CodecTask
from sascf.dataset.tasks.conversion.task import ConversionTask, Rvc
from sascf.errors import SascfError
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.weights import Weights
from sascf.settings import AnyCase, Distinct, Folder, Listed, Section
from sascf.storage.yaml_files import check_expanded_size
from sascf.study.holding import Holding, plan_holding
from sascf.study.settings import DetectionSettings
from sascf.voices.registry import converter_models

MOST_SHARDS = 2000  # per condition and codec


class Config(Section):
    results: Folder = Path("results")
    seed: int = Field(0, ge=0, lt=2**31)
    speech: Speech = Speech()
    scenes: Scenes = Scenes()
    max_unusable_share: float = Field(0.01, ge=0, le=1)
    clips: Clips = 24
    splits: Splits = Splits()
    shard_size: int = Field(1000, ge=1)
    codecs: Annotated[tuple[CodecName, ...], Listed, Distinct] = ("GL", "OPUS")
    codec_options: dict[CodecName, dict[str, float]] = Field(default_factory=dict)
    custom_codecs: CustomCodecs = Field(default_factory=dict)
    conditions: Annotated[tuple[Annotated[str, AfterValidator(condition_name)], ...], Listed, Distinct] = Field(
        DEFAULT_CONDITIONS, min_length=1
    )
    mix: Mix = Mix()
    weights: Folder = Path("weights")
    device: Annotated[str, AnyCase] = "auto"
    health_check: bool = True
    check_disk_space: bool = True
    overwrite: bool = False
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
        for name in (*self.codecs, *self.codec_options):
            try:
                self.codec(name)
            except ValueError as error:
                key = "codec_options" if name in self.codec_options else "codecs"
                raise ValueError(f"{key}: {error}") from None
        if not self.codecs and any(CONDITIONS[name].coded for name in self.conditions):
            raise ValueError("codecs: name at least one, or set conditions to [M_rr]")
        if (most := max(self.clips, self.rvc.clips)) > MOST_SHARDS * self.shard_size:
            raise ValueError(f"shard_size: {most} clips would need over {MOST_SHARDS} shards. Raise it")
        try:
            self.holding(self.codec_task)
        except ValueError as error:
            raise ValueError(f"detection.hold_out: {error}") from None
        return self

    def codec(self, name: str) -> Variant:
        """Also one that is not in `codecs`, whose old shards may still be current. Raises ValueError if none can be."""
        if name not in self._variants:
            self._variants[name] = choose_codec(name, self.codec_options, self.custom_codecs)
        return self._variants[name]

    @cached_property
    def _variants(self) -> dict[str, Variant]:
        return {}

    @cached_property
    def models(self) -> dict[str, Weights]:
        """The files of every codec and converter, by ID. A codec's bitrates share them."""
        codecs = [*CODECS, *self.custom_codecs, *(self.codec(name).model for name in self.codecs)]
        models = {
            name: Weights(self.weights / name, Variant(name, name, {}, self.custom_codecs.get(name))) for name in codecs
        }
        for name, (folder, files) in converter_models(self.conversion_task.converter).items():
            models[name] = Weights(self.weights / folder, remotes=files)
        return models

    @cached_property
    def codec_task(self) -> CodecTask:
        return CodecTask(
            {SPEECH: self.speech, SCENES: self.scenes},
            conditions=self.conditions,
            codecs=[self.codec(name) for name in self.codecs],
            clips=self.clips,
            splits=self.splits,
            shard_size=self.shard_size,
        )

    @cached_property
    def conversion_task(self) -> ConversionTask:
        """Even when it is not enabled, its settings say whether what it once built is still current."""
        corpora: dict[str, Corpus] = {"rvc_speech": self.rvc.speech} if self.rvc.speech else {SPEECH: self.speech}
        if self.rvc.mix_scenes:
            corpora[SCENES] = self.scenes
        return ConversionTask(corpora, settings=self.rvc, splits=self.splits, shard_size=self.shard_size)

    @property
    def all_tasks(self) -> list[Task]:
        return [self.codec_task, self.conversion_task]

    @property
    def tasks(self) -> dict[str, Task]:
        """The enabled ones, by name."""
        return {task.name: task for task in self.all_tasks if task.is_enabled}

    @property
    def studied_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.is_studied]

    def holding(self, task: Task) -> Holding:
        """What the task's study holds out."""
        if not isinstance(task, CodecTask):
            return Holding()
        return plan_holding(self.detection.hold_out, list(task.codecs), task.conditions, self.detection.augment)

    def task_of(self, condition: str) -> Task:
        return self.codec_task if condition in CONDITIONS else self.conversion_task

    @property
    def corpora(self) -> dict[str, Corpus]:
        """By role."""
        return {role: corpus for task in self.all_tasks for role, corpus in task.corpora.items()}

    @property
    def fetched_corpora(self) -> dict[str, Corpus]:
        """Those that have no path, by the name of their folder."""
        used = [corpus for task in self.tasks.values() for corpus in task.corpora.values()]
        return {corpus.fetched_name: corpus for corpus in used if not corpus.path}

    @property
    def input_folders(self) -> list[Path]:
        """With the single files that a run reads, such as a custom codec's."""
        folders = [*(corpus.path for corpus in self.corpora.values()), self.rvc.voice_folder]
        folders += [weights.folder for weights in self.models.values()]
        files = [file.path for codec in self.codec_task.codecs.values() for file in self.models[codec.model].files()]
        return [folder for folder in folders if folder] + files

    def tables_of(self, features: str) -> list[str]:
        """The feature tables that models of this feature set learn from."""
        return [table for table in self.detection.feature_tables if table.removesuffix(AUGMENTED) == features]


def load_config(values: Mapping[str, Any], files: Iterable[Path | str] = ()) -> Config:
    """`files` are those that the user named. A custom codec's own files may lie beside them."""
    check_expanded_size(values, "The config")
    try:
        return Config.model_validate(dict(values), context={CONFIG_FOLDERS: [Path(file).parent for file in files]})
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
