"""The settings that each rule's jobs read. A job runs again when its recipe or one of its inputs changes."""

from collections.abc import Callable

from sascf.pipeline.recipes.base import Settings
from sascf.pipeline.recipes.codec import CodecRecipes
from sascf.pipeline.recipes.conversion import ConversionRecipes
from sascf.pipeline.recipes.detection import DetectionRecipes
from sascf.pipeline.recipes.report import ReportRecipes
from sascf.pipeline.recipes.sources import SourceRecipes
from sascf.pipeline.records import Recipe
from sascf.pipeline.stages import STAGES


class Recipes(SourceRecipes, CodecRecipes, ConversionRecipes, DetectionRecipes, ReportRecipes):
    """Each rule has a method of its own name in one of these parts, which takes its wildcards."""

    def of(self, stage: str, **subject: str) -> Recipe:
        settings: Callable[..., Settings] = getattr(self, f"_{stage}")
        return Recipe(stage, STAGES[stage].version, subject, settings(**subject))

    def would_use(self, recipe: Recipe) -> bool:
        try:
            return self.of(recipe.stage, **recipe.subject) == recipe
        except KeyError:  # this config has no such shard, codec or corpus
            return False
