"""The files that detectors learn from and are tested on.

`without` names one round of a study under `hold_out: each`, by the codec that it lacks.
"""

from collections.abc import Iterable
from itertools import permutations
from pathlib import Path

from sascf.dataset.conditions import NEVER_TRAINED, REAL, WITHOUT_SPEECH
from sascf.dataset.sharding import Shard
from sascf.dataset.tasks.base import Task
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.wiring.base import Files, WiringBase, names_of, shards_in
from sascf.study.files import BEST_DETECTOR, NEURAL, NEURAL_DETECTOR, SUMMARY


class DetectionWiring(WiringBase):
    def feature_tables(self, task: Task, tables: Iterable[str], split: str | None = None) -> list[Path]:
        return self._tables(task, tables, shards_in(task, split))

    def sampled_tables(self, task: Task, features: str) -> list[Path]:
        """Those that a study draws from. What it holds out is not among them, but for the test split."""
        shards = list(filter(self._config.holding(task).admits, task.shards))
        return self._tables(task, self._config.tables_of(features), shards)

    def entries(self, task: Task, without: str | None = None) -> Files:
        """What a study, or a round of it, concludes from."""
        layout, detection = self._layout, self._config.detection
        tested = self._tested_shards(task, without)
        neural = {
            "neural_trial": [self.neural_trial(task.name, without)],
            "neural_detector": [self.neural_detector(task.name, without)],
            "neural_scores": [self.neural_scores(task.name, *names_of(shard), without) for shard in tested],
        }
        return {
            "samples": [layout.sample(task.name, features) for features in detection.feature_sets],
            "trials": [layout.trial(task.name, *entrant, without) for entrant in detection.entrants],
            "test_tables": self._tables(task, detection.feature_sets, tested),
            **{name: files if detection.backbone else [] for name, files in neural.items()},
        }

    def round_rows(self, task: str, without: str) -> Path:
        return self._layout.study_work(task, without) / "rows.json"

    def rounds(self, task: Task) -> list[Path]:
        return [self.round_rows(task.name, without) for without in self._config.holding(task).rounds]

    def transfer_inputs(self) -> Files:
        layout, detection = self._layout, self._config.detection
        tasks = self._config.studied_tasks if len(self._config.studied_tasks) > 1 else []
        return {
            "plans": [layout.plan(task) for task in tasks],
            "summaries": [file for task in tasks for file in layout.study_files(task.name, [SUMMARY])],
            "detectors": [file for task in tasks for file in layout.study_files(task.name, [BEST_DETECTOR])],
            "test_tables": [
                table for task in tasks for table in self._tables(task, detection.feature_sets, _pooled_test(task))
            ],
            "neural_scores": [
                self.neural_scores(trained.name, *names_of(shard))
                for trained, tested in permutations(tasks if detection.backbone else [], 2)
                for shard in _pooled_test(tested)
                if shard.portion.name == tested.portions_in("test")[0]  # the rest would double the cost of scoring
            ],
        }

    # The neural detector

    def neural_inputs(self, task: Task, without: str | None = None) -> Files:
        """A round waits for the whole study's detector, whose job fills the cache that they share."""
        lacking = self._config.holding(task).rounds[without] if without else ()
        shards = (shard for shard in self._learned(task) if shard.codec not in lacking)
        return {
            "surveyed": [self._layout.backbone],
            "plan": [self._layout.plan(task)],
            "shards": [self._layout.shard(*names_of(shard)) for shard in shards],
            "after": [self.neural_trial(task.name)] if without else [],
        }

    def neural_detector(self, task: str, without: str | None = None) -> Path:
        folder = self._neural_work(task, without) if without else self._layout.detectors / task
        return folder / NEURAL_DETECTOR

    def neural_trial(self, task: str, without: str | None = None) -> Path:
        return self._neural_work(task, without) / "trial.json"

    def neural_scores(self, task: str, condition: str, codec: str, name: str, without: str | None = None) -> Path:
        """Those that this task's detector gives to a shard of any task."""
        return self._neural_work(task, without) / "scores" / condition / codec / f"{name}.parquet"

    def neural_cache(self, task: str) -> Path:
        """What the backbone made of each clip. It outlasts a killed job, and a study's rounds share it."""
        return self._neural_work(task, None) / "cache"

    def _neural_work(self, task: str, without: str | None) -> Path:
        return self._layout.study_work(task, without) / NEURAL

    def _learned(self, task: Task) -> list[Shard]:
        admitted = filter(self._config.holding(task).admits, task.shards)
        return [shard for shard in admitted if shard.portion.split != "test" and shard.condition not in NEVER_TRAINED]

    def _tested_shards(self, task: Task, without: str | None) -> list[Shard]:
        if not without:
            return shards_in(task, "test")
        codecs = (REAL, *self._config.holding(task).rounds[without])
        return [shard for shard in _pooled_test(task) if shard.codec in codecs]

    def _tables(self, task: Task, tables: Iterable[str], shards: list[Shard]) -> list[Path]:
        paths = []
        for table in tables:
            # Degraded audio serves only for learning.
            wanted = set(self._learned(task)) if table.endswith(AUGMENTED) else set(shards)
            paths += [self._layout.feature_table(table, *names_of(shard)) for shard in shards if shard in wanted]
        return paths


def _pooled_test(task: Task) -> list[Shard]:
    return [shard for shard in shards_in(task, "test") if shard.condition not in WITHOUT_SPEECH]
