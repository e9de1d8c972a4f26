"""Which files a job reads or writes, where that takes more than a path: the rules name the rest themselves."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

from sascf.dataset.conditions import CONDITIONS, MIXTURE, NEVER_TRAINED, REAL, SCENES, SPEECH
from sascf.dataset.sharding import Shard
from sascf.dataset.tasks.base import Task
from sascf.dataset.tasks.codec.task import passes_of
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.config import Config
from sascf.pipeline.layout import Layout

Files = dict[str, list[Path]]  # by the name of the job function's parameter


class Wiring:
    def __init__(self, config: Config, layout: Layout) -> None:
        self._config, self._layout = config, layout
        self._codec_task, self._conversion_task = config.codec_task, config.conversion_task

    # Surveys and plans

    def fetched(self, role: str) -> list[Path]:
        """The marker of a corpus that the workflow must fetch itself."""
        corpus = self._config.corpora[role]
        return [] if corpus.path else [self._layout.fetched_marker(corpus.fetched_name)]

    def readable(self, role: str) -> list[Path]:
        """What a job waits for before it reads recordings. The first file says where they are."""
        return [self._layout.corpus_root(role), *self.fetched(role)]

    def scan_outputs(self, role: str) -> Files:
        layout = self._layout
        return {
            "table": [layout.recordings(role)],
            "root": [layout.corpus_root(role)],
            "unusable": [layout.unusable(role)],
        }

    def voice_outputs(self) -> Files:
        slots = range(self._conversion_task.target_count)
        return {"names": [self._layout.voice_names], "voices": [self._layout.voice(slot) for slot in slots]}

    def plan_outputs(self) -> Files:
        task = self._codec_task
        slices = ("labels", "speech", "scenes", "new_speech", "new_scenes")
        return self._whole_plan(task) | {what: self._slices(task, what, task.portions) for what in slices}

    def rvc_plan_outputs(self) -> Files:
        task = self._conversion_task
        return self._whole_plan(task) | {
            "sources": self._slices(task, "sources", range(task.source_count)),
            "targets": self._slices(task, "targets", range(task.target_count)),
            "genuine": self._slices(task, "genuine", task.portions),
            "fakes": self._slices(task, "fakes", task.portions),
        }

    def _whole_plan(self, task: Task) -> Files:
        return {"table": [self._layout.plan(task)], "summary": [self._layout.plan_summary(task)]}

    def _slices(self, task: Task, what: str, names: Iterable[int | str]) -> list[Path]:
        return [self._layout.planned(task, what, name) for name in names]

    # The codec task

    def weights(self, codec: str) -> list[Path]:
        variant = self._config.codec(codec)
        return [self._layout.weights(variant.model)] if variant.spec.files else []

    def health(self, *codecs: str) -> list[Path]:
        """A codec with no weights has nothing to prove."""
        return [self._layout.health(codec) for codec in codecs if self.weights(codec)]

    def new_excerpts(self, part: str, name: str) -> list[Path]:
        return self._slices(self._codec_task, f"new_{part}", [name])

    def pass_inputs(self, codec: str, part: str, name: str) -> Files:
        """A mixture is made from the genuine passes, and the other parts are read from their corpus."""
        files: Files
        if part == MIXTURE:
            files = self._portion(name, {SPEECH: REAL, SCENES: REAL}) | {"root": []}
        else:
            files = self._portion(name, {}) | {"planned": self.new_excerpts(part, name), "root": self.readable(part)}
        return files | {"weights": self.weights(codec), "health": self.health(codec)}

    def inputs_of_all_passes(self, codec: str) -> list[Path]:
        task = self._codec_task
        passes = [self.pass_inputs(codec, part, name) for part in task.coded_parts for name in task.portions]
        return list(dict.fromkeys(path for files in passes for paths in files.values() for path in paths))

    def gpu_marker(self, codec: str, part: str, name: str, *, cards: int) -> Path:
        """With more cards than codecs, a codec's passes are dealt out to several."""
        task = self._codec_task
        lanes = math.ceil(cards / len(task.engine_codecs))
        turn = task.coded_parts.index(part) + list(task.portions).index(name)
        return self._layout.gpu_marker(codec, turn % lanes)

    def mix_inputs(self, condition: str, codec: str, name: str) -> Files:
        passes = passes_of(condition, codec)
        mixtures = [self._layout.codec_pass(passes.pop(MIXTURE), MIXTURE, name)] if MIXTURE in passes else []
        files = self._portion(name, passes) | {"mixtures": mixtures}
        if not CONDITIONS[condition].is_mixed:
            files["planned"].pop()
        return files

    def _portion(self, name: str, passes: dict[str, str]) -> Files:
        """A portion's slices of the plan (labels, scenes, speech), and the stores of these parts and codecs.

        An excerpt is stored once, with the first portion that uses it. Later ones find it among the split's repeats.
        """
        layout, portion = self._layout, self._codec_task.portions[name]
        files = {"planned": [layout.planned(self._codec_task, what, name) for what in ("labels", SCENES, SPEECH)]}
        for part in (SPEECH, SCENES):
            codec = passes.get(part)
            files[part] = [layout.codec_pass(codec, part, name)] if codec else []
            files[f"repeated_{part}"] = [layout.repeats(codec, part, portion.split)] if codec and portion.number else []
        return files

    def repeats_inputs(self, codec: str, part: str, split: str) -> Files:
        names = self._codec_task.portions_in(split)
        passes = [self._layout.codec_pass(codec, part, name) for name in names[:-1]]
        return {"planned": self._slices(self._codec_task, part, names), "passes": passes}

    # The conversion task

    def shared_weights(self) -> list[Path]:
        converter = self._conversion_task.converter
        return [self._layout.weights(converter.codec)] if converter.files else []

    def voice(self, slot: str) -> list[Path]:
        return [self._layout.voice(slot)] if self._conversion_task.converter.needs_voices else []

    def analyses(self) -> list[Path]:
        return [self._layout.analysis(slot) for slot in range(self._conversion_task.source_count)]

    def rvc_shard_inputs(self, codec: str, name: str) -> Files:
        task = self._conversion_task
        conversions = [self._layout.conversion(slot) for slot in range(task.target_count)]
        return {
            "planned": self._slices(task, "genuine" if codec == REAL else "fakes", [name]),
            "speech": self.analyses() if codec == REAL else conversions,
            "root": self.readable(SCENES) if task.settings.mix_scenes else [],
        }

    # Whole tasks

    def recordings(self, task: Task) -> list[Path]:
        return [self._layout.recordings(role) for role in task.corpora]

    def shards(self, task: Task, split: str | None = None) -> list[Path]:
        return [self._layout.shard(*_names(shard)) for shard in _shards(task, split)]

    def feature_tables(self, task: Task, tables: Iterable[str], split: str | None = None) -> list[Path]:
        return [
            self._layout.feature_table(table, *_names(shard))
            for table in tables
            for shard in _shards(task, split)
            if not table.endswith(AUGMENTED) or _is_trained_on(shard)  # degraded audio serves nothing else
        ]

    def test_tables(self, task: Task) -> list[Path]:
        return self.feature_tables(task, self._config.detection.feature_sets, "test")


def _shards(task: Task, split: str | None) -> list[Shard]:
    return [shard for shard in task.shards if split in (None, shard.portion.split)]


def _names(shard: Shard) -> tuple[str, str, str]:
    return shard.condition, shard.codec, shard.portion.name


def _is_trained_on(shard: Shard) -> bool:
    return shard.portion.split != "test" and shard.condition not in NEVER_TRAINED
