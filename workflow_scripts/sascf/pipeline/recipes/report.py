"""The recipes of the report."""

from __future__ import annotations

from sascf.pipeline.recipes.base import RecipeBase, Settings


class ReportRecipes(RecipeBase):
    def _page(self) -> Settings:
        titles = {task.name: task.title for task in self._config.studied_tasks}
        return self._keys("seed") | self._keys("resamples", of="detection") | {"titles": titles, "built": self._extents}
