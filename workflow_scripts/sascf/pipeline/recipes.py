"""The settings that each rule's jobs read. A job runs again when its recipe or one of its inputs changes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from sascf.dataset.conditions import CONDITIONS, MIXTURE
from sascf.dataset.tasks.base import Task
from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.features.catalog import AUGMENTED, FEATURE_VERSIONS
from sascf.pipeline.config import Config
from sascf.pipeline.records import Recipe
from sascf.pipeline.stages import STAGES
from sascf.storage.digests import digest_of
from sascf.voices.catalogue import ConversionSettings

Settings = dict[str, Any]  # plain JSON values, by the name of the job function's parameter


class Recipes:
    """Each rule has a method here of its own name, which takes its wildcards."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._values = config.model_dump(mode="json")

    def of(self, stage: str, **subject: str) -> Recipe:
        settings: Callable[..., Settings] = getattr(self, f"_{stage}")
        return Recipe(stage, STAGES[stage].version, subject, settings(**subject))

    def would_use(self, recipe: Recipe) -> bool:
        try:
            return self.of(recipe.stage, **recipe.subject) == recipe
        except KeyError:  # this config has no such shard, codec or corpus
            return False

    def _keys(self, *keys: str, of: str | None = None) -> Settings:
        section = self._values[of] if of else self._values
        return {key: section[key] for key in keys}

    def _codec(self, name: str) -> Settings:
        codec = self._config.codec(name)
        return {"model": codec.model, "options": dict(codec.options), "codec_version": codec.spec.version}

    @cached_property
    def _extents(self) -> dict[str, str]:
        """For jobs that read all of a task's shards: it changes when one is added or dropped."""
        return {name: digest_of(task.shards) for name, task in self._config.tasks.items()}

    # Corpora, weights and voices

    def _download_corpus(self, folder: str) -> Settings:
        corpus = self._config.fetched_corpora[folder]
        return {"content": corpus.content, "kind": corpus.corpus}

    def _scan(self, role: str) -> Settings:
        corpus = self._config.corpora[role]
        return {"content": corpus.content, "corpus": corpus.model_dump(mode="json", exclude={"path"})}

    def _download_weights(self, model: str) -> Settings:
        return {}

    def _list_voices(self) -> Settings:
        return self._keys("seed") | self._keys("targets", of="rvc")

    # The codec task

    def _plan(self) -> Settings:
        return self._keys("seed", "clips", "splits", "shard_size") | self._keys("seconds", of="mix")

    def _health(self, codec: str) -> Settings:
        return self._codec(codec)

    def _genuine_pass(self, part: str, name: str) -> Settings:
        return {"mix": self._keys("sample_rate", of="mix")}

    def _codec_pass(self, codec: str, part: str, name: str) -> Settings:
        mix = self._values["mix"] if part == MIXTURE else self._keys("sample_rate", of="mix")
        return self._codec(codec) | {"mix": mix}

    def _gpu_passes(self, codec: str, lane: str) -> Settings:
        return self._codec(codec)

    def _repeats(self, codec: str, part: str, split: str) -> Settings:
        return {"portions": len(self._config.codec_task.portions_in(split))}

    def _mix(self, condition: str, codec: str, name: str) -> Settings:
        mix = self._values["mix"] if CONDITIONS[condition].is_mixed else self._keys("sample_rate", "seconds", of="mix")
        return {"mix": mix, "split": self._config.codec_task.portions[name].split}

    def _manifest(self) -> Settings:
        return self._keys("health_check", "max_unusable_share") | {
            "extent": self._extents[self._config.codec_task.name]
        }

    # The conversion task

    def _rvc_plan(self) -> Settings:
        task, seconds = self._config.conversion_task, self._config.mix.seconds
        return self._keys("seed", "splits", "shard_size") | {
            "rvc": self._keys("converter", "targets", "clips", "mix_scenes", of="rvc"),
            "split_sizes": dict(task.split_sizes),
            "seconds": seconds if task.settings.mix_scenes else min(seconds, LONGEST_ROW_S),
        }

    def _rvc_analyse(self, slot: str) -> Settings:
        return self._keys("converter", of="rvc")

    def _rvc_convert(self, slot: str) -> Settings:
        conversion = self._keys(*ConversionSettings.model_fields, of="rvc")
        return self._keys("seed") | self._keys("converter", of="rvc") | {"conversion": conversion}

    def _rvc_shard(self, codec: str, name: str) -> Settings:
        task = self._config.conversion_task
        mix = self._values["mix"] if task.settings.mix_scenes else self._keys("sample_rate", of="mix")
        return {"mix": mix, "split": task.portions[name].split}

    def _rvc_manifest(self) -> Settings:
        return self._keys("max_unusable_share") | {"extent": self._extents[self._config.conversion_task.name]}

    def _card(self, *, tasks: str) -> Settings:
        return {}

    # Detection

    def _extract(self, table: str, condition: str, codec: str, name: str) -> Settings:
        features = table.removesuffix(AUGMENTED)
        is_degraded = table != features
        return {
            "features": features,
            "feature_version": FEATURE_VERSIONS[features],
            "split": self._config.task_of(condition).portions[name].split,
            "channels": self._values["detection"]["augment"] if is_degraded else [],
            "seed": self._config.seed if is_degraded else 0,
        }

    def _sample(self, task: str, features: str) -> Settings:
        tables = self._config.tables_of(features)
        return (
            self._keys("seed")
            | self._keys("max_blocks", of="detection")
            | {"tables": tables, "extent": self._extents[task]}
        )

    def _trial(self, task: str, features: str, model: str) -> Settings:
        detection = self._keys("folds", "trials", "search_folds", of="detection")
        detection["search"] = {model: self._values["detection"]["search"][model]}
        return self._keys("seed") | {"detection": detection}

    def _detector(self, task: str) -> Settings:
        studied: Task = self._config.tasks[task]
        is_demo = any(corpus.kind.is_demo for corpus in studied.corpora.values())
        return self._keys("seed") | {
            "detection": self._keys("models", "fine_models", "folds", "search_folds", "resamples", of="detection"),
            "trained_on": studied.training_data,
            "for_real_use": self._config.health_check and not is_demo,
        }

    def _page(self) -> Settings:
        titles = {task.name: task.title for task in self._config.studied_tasks}
        return self._keys("seed") | self._keys("resamples", of="detection") | {"titles": titles, "built": self._extents}
