"""Every shard and path of a build, from the config alone."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sascf.codecs.registry import CODECS
from sascf.corpora.settings import Corpus
from sascf.dataset.conditions import CONDITIONS, NEVER_TRAINED, REAL, SPLITS
from sascf.dataset.manifest import manifest_file
from sascf.errors import SascfError
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.config import Config
from sascf.seeding import share_out

SETTINGS_VARIABLE = "SASCF_SETTINGS"  # carries the config to jobs, so that no user's text meets a shell
RVC_ROW_S = 10
_SLOW_NODE = 4


class Shard(NamedTuple):
    condition: str
    codec: str
    name: str  # train-00000

    @property
    def split(self) -> str:
        return self.name.partition("-")[0]

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[2])

    @property
    def task(self) -> str:
        return "rvc" if self.condition == "rvc" else "codec"

    @property
    def file(self) -> str:
        return f"{self.condition}/{self.codec}/{self.name}.parquet"


class Build:
    """Path methods take `"{wildcards}"` as well as values."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config.results
        self.plan = self.results / "plan.csv"
        self.dataset = self.results / "dataset"
        self.card = self.dataset / "README.md"
        self.work = self.results / "work"
        self.logs = self.results / "logs"
        self.timings = self.results / "timings"
        self.errors = self.logs / "errors"
        self.report = self.results / "report.html"
        self.cast = self.work / "rvc" / "cast.json"
        self.rvc_seconds = min(config.mix.seconds, RVC_ROW_S)
        self.tasks = ("codec", "rvc") if config.rvc.enabled else ("codec",)
        self.rvc_role = "rvc_speech" if config.rvc.speech else "speech"
        self.rvc_source_count = max(config.rvc.target_count, len(SPLITS))

    @cached_property
    def codecs(self) -> tuple[str, ...]:
        """Those that some condition uses."""
        return self.config.codecs if any(CONDITIONS[name].coded for name in self.config.conditions) else ()

    @cached_property
    def studied_tasks(self) -> tuple[str, ...]:
        """Those with genuine and fake speech to train on."""
        labels = {CONDITIONS[name].label for name in self.config.conditions if name not in NEVER_TRAINED}
        return tuple(task for task in self.tasks if task == "rvc" or len(labels) == 2)

    def require_rvc(self) -> None:
        if not self.config.rvc.enabled:
            raise SascfError("The rvc target was asked for, but rvc.enabled is false. Set it to true.")

    def roles(self, task: str) -> tuple[str, ...]:
        if task == "rvc":
            return (self.rvc_role, "scenes") if self.config.rvc.mix_scenes else (self.rvc_role,)
        return ("speech", "scenes")

    def split_sizes(self, task: str) -> dict[str, int]:
        """Clips per condition and codec. RVC's follow its speakers, so that every pair gets the same share."""
        shares = self.config.splits.model_dump()
        if task == "rvc":
            return share_out(self.config.rvc.clips, share_out(self.rvc_source_count, shares))
        return share_out(self.config.clips, shares)

    def shard_counts(self, task: str) -> dict[str, int]:
        return {split: -(-clips // self.config.shard_size) for split, clips in self.split_sizes(task).items()}

    def shard_names(self, task: str) -> list[str]:
        return [f"{split}-{number:05d}" for split, count in self.shard_counts(task).items() for number in range(count)]

    def shards(self, task: str) -> list[Shard]:
        if task == "rvc":
            groups = [("rvc", REAL), ("rvc", self.config.rvc.converter.upper())]
        else:
            conditions = [name for name in CONDITIONS if name in self.config.conditions]
            groups = [
                (name, codec) for name in conditions for codec in (self.codecs if CONDITIONS[name].coded else [REAL])
            ]
        names = self.shard_names(task)
        return [Shard(*group, name) for group in groups for name in names]

    def shard_minutes(self, cost: float) -> float:
        """A time limit for a job that takes `cost` seconds per second of a shard's audio, with room for slow nodes."""
        clips = min(self.config.shard_size, max(self.config.clips, self.config.rvc.clips))
        return 10 + _SLOW_NODE * cost * clips * self.config.mix.seconds / 60

    @property
    def rvc_minutes(self) -> float:
        return 10 + _SLOW_NODE * self.config.rvc.clips * self.rvc_seconds / self.config.rvc.target_count / 60

    def shard_file(self, shard: Shard) -> Path:
        return self.dataset / shard.file

    def shard_files(self, task: str) -> list[Path]:
        return [self.shard_file(shard) for shard in self.shards(task)]

    def plan_of(self, task: str) -> Path:
        return self.results / "rvc_plan.csv" if task == "rvc" else self.plan

    def manifest(self, task: str) -> Path:
        return manifest_file(self.dataset, task)

    def corpus(self, role: str) -> Corpus:
        """A role is `speech`, `scenes` or `rvc_speech`."""
        if role == "scenes":
            return self.config.scenes
        return self.config.rvc.speech if role == "rvc_speech" and self.config.rvc.speech else self.config.speech

    def corpus_folder(self, role: str) -> Path:
        corpus = self.corpus(role)
        return corpus.path or self.results / "corpora" / (
            f"sample_{role}" if corpus.corpus == "sample" else corpus.corpus
        )

    def downloads_for(self, role: str) -> list[Path]:
        corpus = self.corpus(role)
        return [] if corpus.path or corpus.corpus == "sample" else [self.corpus_marker(corpus.corpus)]

    def corpus_marker(self, corpus: str) -> Path:
        return self.results / "corpora" / corpus / ".complete"

    def recordings(self, role: str) -> Path:
        return self.work / "recordings" / f"{role}.json"

    def unusable(self, role: str) -> Path:
        return self.results / "unusable" / f"{role}.csv"

    def weights_marker(self, model: str) -> Path:
        return self.work / "weights" / f"{model}.fetched"

    def health(self, codec: str) -> Path:
        return self.work / "health" / f"{codec}.json"

    def health_of(self, *codecs: str) -> list[Path]:
        """A codec with no weights has nothing to prove."""
        return [self.health(codec) for codec in codecs if CODECS[codec].files]

    def pass_file(self, codec: str, part: str, name: str) -> Path:
        return self.work / "passes" / codec / f"{part}-{name}.zip"

    def pass_files(self, codec: str, part: str, name: str) -> list[Path]:
        """Where a shard finds a part. A recording is stored once, with the first shard that uses it."""
        shard = Shard(part, codec, name)
        numbers = [shard.number] if part == "mixture" else range(shard.number + 1)
        return [self.pass_file(codec, part, f"{shard.split}-{number:05d}") for number in numbers]

    def parts_of(self, shard: Shard) -> dict[str, list[Path]]:
        condition = CONDITIONS[shard.condition]
        codecs = dict.fromkeys(condition.genuine, REAL) | dict.fromkeys(condition.coded, shard.codec)
        return {part: self.pass_files(codec, part, shard.name) for part, codec in codecs.items()}

    def sources_of(self, part: str, name: str) -> list[Path]:
        """What a pass reads. A corpus is stood for by its table, which holds each recording's checksum."""
        if part == "mixture":
            return [file for each in ("speech", "scenes") for file in self.pass_files(REAL, each, name)]
        return [self.recordings(part)]

    def analysis_file(self, source: int | str) -> Path:
        return self.work / "rvc" / f"analysis-{source}.zip"

    def conversion_file(self, target: int | str) -> Path:
        return self.work / "rvc" / f"conversion-{target}.zip"

    def rvc_parts_of(self, codec: str) -> list[Path]:
        if codec == REAL:
            return [self.analysis_file(source) for source in range(self.rvc_source_count)]
        return [self.conversion_file(target) for target in range(self.config.rvc.target_count)]

    def feature_file(self, feature_set: str, shard: Shard) -> Path:
        return self.results / "features" / feature_set / shard.file

    def feature_files(self, feature_set: str, task: str) -> list[Path]:
        """Features of degraded audio are only ever trained on."""
        shards = self.shards(task)
        if feature_set.endswith(AUGMENTED):
            shards = [shard for shard in shards if shard.split != "test" and shard.condition not in NEVER_TRAINED]
        return [self.feature_file(feature_set, shard) for shard in shards]

    def sampled_files(self, feature_set: str, task: str) -> list[Path]:
        tables = [name for name in self.config.detection.feature_tables if name.startswith(feature_set)]
        return [file for name in tables for file in self.feature_files(name, task)]

    def sample_file(self, task: str, feature_set: str) -> Path:
        return self.work / "study" / task / f"{feature_set}.zip"

    def trial_file(self, task: str, feature_set: str, model: str) -> Path:
        return self.work / "study" / task / f"{feature_set}-{model}.json"

    def trial_files(self, task: str) -> list[Path]:
        return [self.trial_file(task, *entrant) for entrant in self.config.detection.entrants]

    def detectors(self, task: str) -> Path:
        return self.results / "detectors" / task

    def detector_files(self, task: str) -> list[Path]:
        names = ("leaderboard.csv", "correlation.csv", "best.detector", "summary.json")
        return [self.detectors(task) / name for name in names]
