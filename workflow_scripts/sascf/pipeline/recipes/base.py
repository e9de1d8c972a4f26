"""What the recipes of all rules share."""

from functools import cached_property
from typing import Any

from sascf.dataset.tasks.base import Task
from sascf.pipeline.config import Config
from sascf.storage.digests import digest_of

Settings = dict[str, Any]  # plain JSON values, by the name of the job function's parameter


class RecipeBase:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._values = config.model_dump(mode="json")

    def _keys(self, *keys: str, of: str | None = None) -> Settings:
        section = self._values[of] if of else self._values
        return {key: section[key] for key in keys}

    def _corpus(self, role: str) -> Settings:
        return self._config.corpora[role].model_dump(mode="json", exclude={"path"}, exclude_none=True)

    def _listed(self, task: Task) -> Settings:
        """For a manifest. It quotes its corpora's settings, which can change while their recordings stay the same."""
        corpora = {role: self._corpus(role) for role in task.corpora}
        return self._keys("max_unusable_share") | {"extent": self._extents[task.name], "corpora": corpora}

    @cached_property
    def _extents(self) -> dict[str, str]:
        """For jobs that read all of a task's shards: it changes when one is added or dropped."""
        return {name: digest_of(task.shards) for name, task in self._config.tasks.items()}
