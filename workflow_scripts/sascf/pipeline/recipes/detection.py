"""The recipes of the features, the study and the detectors."""

from pydantic_core import to_jsonable_python

from sascf.detectors.neural.settings import VERSION as NEURAL_VERSION
from sascf.errors import SascfError
from sascf.features.catalog import AUGMENTED, FEATURE_VERSIONS
from sascf.pipeline.recipes.base import RecipeBase, Settings
from sascf.storage.pretrained import find_pretrained
from sascf.study.holding import Holding


class DetectionRecipes(RecipeBase):
    def _extract(self, table: str, condition: str, codec: str, name: str) -> Settings:
        features = table.removesuffix(AUGMENTED)
        is_degraded = table != features
        return {
            "features": features,
            "feature_version": FEATURE_VERSIONS[features],
            "split": self._split_of(condition, name),
            "channels": self._values["detection"]["augment"] if is_degraded else [],
            "seed": self._config.seed if is_degraded else 0,
        }

    def _sample(self, task: str, features: str) -> Settings:
        tables = self._config.tables_of(features)
        return self._keys("seed") | self._keys("max_blocks", of="detection") | self._learned(task) | {"tables": tables}

    def _trial(self, task: str, features: str, model: str, without: str | None = None) -> Settings:
        detection = self._keys("folds", "trials", "search_folds", of="detection")
        detection["search"] = {model: self._values["detection"]["search"][model]}
        return self._keys("seed") | {"detection": detection, "lacking": self._lacking(task, without)}

    def _backbone(self) -> Settings:
        """A folder counts by its content alone. A Hub model may not be here yet, so its name counts too."""
        if not (written := self._config.detection.backbone):
            raise KeyError("backbone")
        try:
            return {"repository": find_pretrained(written, self._config.weights).repository}
        except SascfError:  # its job will say what is wrong
            return {"repository": None}

    def _neural(self, task: str, without: str | None = None) -> Settings:
        return {
            **self._keys("seed"),
            **self._learned(task),
            **self._described(task, without),
            "detection": self._keys("folds", "neural", of="detection"),
            "lacking": self._lacking(task, without),
            "neural_version": NEURAL_VERSION,
        }

    def _neural_scores(self, task: str, condition: str, codec: str, name: str, without: str | None = None) -> Settings:
        return {"split": self._split_of(condition, name)}

    def _unseen(self, task: str, without: str) -> Settings:
        return self._concluding() | {"lacking": self._lacking(task, without)}

    def _detector(self, task: str) -> Settings:
        settings = self._concluding() | self._described(task)
        if self._config.tasks[task] is self._config.codec_task:
            settings["detection"] |= self._keys("attribute", of="detection")
        return settings | {"holding": to_jsonable_python(self._holding(task))}

    def _transfer(self) -> Settings:
        task_of = {condition: task.name for task in self._config.studied_tasks for condition, _ in task.groups}
        return self._keys("seed") | self._keys("resamples", of="detection") | {"task_of": task_of}

    def _concluding(self) -> Settings:
        detection = self._keys("models", "fine_models", "folds", "search_folds", "resamples", of="detection")
        return self._keys("seed") | {"detection": detection, "has_neural": bool(self._config.detection.backbone)}

    def _learned(self, task: str) -> Settings:
        """It changes with the list of shards that the task's models learn from."""
        holding = self._holding(task)
        return {"extent": self._extents[task], "held_out": [*holding.codecs, *holding.conditions]}

    def _described(self, task: str, without: str | None = None) -> Settings:
        """What a detector says of its training."""
        studied = self._config.tasks[task]
        if absent := [*self._holding(task).codecs, *self._lacking(task, without)]:
            studied = self._config.codec_task.without(absent)
        is_demo = any(corpus.kind.is_demo for corpus in studied.corpora.values())
        return {"trained_on": studied.training_data, "for_real_use": self._config.health_check and not is_demo}

    def _split_of(self, condition: str, name: str) -> str:
        return self._config.task_of(condition).portions[name].split

    def _lacking(self, task: str, without: str | None) -> list[str]:
        """The codecs that a round of the study goes without."""
        return list(self._holding(task).rounds[without]) if without else []

    def _holding(self, task: str) -> Holding:
        return self._config.holding(self._config.tasks[task])
