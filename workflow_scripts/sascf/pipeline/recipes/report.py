"""The recipes of the report."""

from sascf.pipeline.config import Config
from sascf.pipeline.recipes.base import RecipeBase, Settings
from sascf.report.files import FigureFile, figures_of


class ReportRecipes(RecipeBase):
    def _page(self) -> Settings:
        config = self._config
        return {
            "built": self._extents,
            "titles": {task.name: task.title for task in config.studied_tasks},
            "codecs": list(config.codec_task.codecs),
            "drawn": [list(figure) for figure in figure_files(config)],
        }


def figure_files(config: Config) -> list[FigureFile]:
    """Only codec fakes are attributed."""
    return [
        figure
        for task in config.studied_tasks
        for figure in figures_of(task.name, attributes=config.detection.attribute and task is config.codec_task)
    ]
