"""The recipes of the features, the study and the detectors."""

from __future__ import annotations

from sascf.dataset.tasks.base import Task
from sascf.features.catalog import AUGMENTED, FEATURE_VERSIONS
from sascf.pipeline.recipes.base import RecipeBase, Settings


class DetectionRecipes(RecipeBase):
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
