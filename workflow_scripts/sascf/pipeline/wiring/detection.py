"""The files that detectors learn from and are tested on."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from sascf.dataset.conditions import NEVER_TRAINED
from sascf.dataset.sharding import Shard
from sascf.dataset.tasks.base import Task
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.wiring.base import WiringBase, names_of, shards_in


class DetectionWiring(WiringBase):
    def feature_tables(self, task: Task, tables: Iterable[str], split: str | None = None) -> list[Path]:
        return [
            self._layout.feature_table(table, *names_of(shard))
            for table in tables
            for shard in shards_in(task, split)
            if not table.endswith(AUGMENTED) or _is_trained_on(shard)  # degraded audio serves nothing else
        ]

    def test_tables(self, task: Task) -> list[Path]:
        return self.feature_tables(task, self._config.detection.feature_sets, "test")


def _is_trained_on(shard: Shard) -> bool:
    return shard.portion.split != "test" and shard.condition not in NEVER_TRAINED
