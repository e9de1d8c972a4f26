"""The files that rules of every stage need: corpora, plans and shards."""

from collections.abc import Iterable
from pathlib import Path

from sascf.dataset.sharding import Shard
from sascf.dataset.tasks.base import Task
from sascf.pipeline.config import Config
from sascf.pipeline.layout import Layout

Files = dict[str, list[Path]]  # by the name of the job function's parameter


class WiringBase:
    def __init__(self, config: Config, layout: Layout) -> None:
        self._config, self._layout = config, layout
        self._codec_task, self._conversion_task = config.codec_task, config.conversion_task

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

    def _whole_plan(self, task: Task) -> Files:
        return {"table": [self._layout.plan(task)], "summary": [self._layout.plan_summary(task)]}

    def _slices(self, task: Task, what: str, names: Iterable[int | str]) -> list[Path]:
        return [self._layout.planned(task, what, name) for name in names]

    def recordings(self, task: Task) -> list[Path]:
        return [self._layout.recordings(role) for role in task.corpora]

    def shards(self, task: Task, split: str | None = None) -> list[Path]:
        return [self._layout.shard(*names_of(shard)) for shard in shards_in(task, split)]


def shards_in(task: Task, split: str | None) -> list[Shard]:
    return [shard for shard in task.shards if split in (None, shard.portion.split)]


def names_of(shard: Shard) -> tuple[str, str, str]:
    return shard.condition, shard.codec, shard.portion.name
