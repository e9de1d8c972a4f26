"""Whether a file is current. That follows from the results folder and the config alone: never from times or paths."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.pipeline.config import Config
from sascf.pipeline.recipes import Recipes
from sascf.pipeline.records import Record, Records, stamp_of
from sascf.pipeline.stages import STAGES, Kind
from sascf.storage.checksums import Memos

if TYPE_CHECKING:
    from sascf.pipeline.foresight import Foresight

_EDITABLE_STAGE = "card"  # users add to it before they publish


class Freshness:
    def __init__(self, config: Config) -> None:
        self._config, self._recipes = config, Recipes(config)
        self.records, self.memos = Records(config.results), Memos()
        self._verdicts: dict[str, bool] = {}

    @cached_property
    def _foresight(self) -> Foresight:
        from sascf.pipeline.foresight import Foresight  # a first run has nothing to compare, and needs no NumPy

        return Foresight(self._config, self.memos)

    def is_out_of_reach(self, survey: Path | str) -> bool:
        """Whether the corpus, weights or voices that this file describes are not where the config says."""
        return self._foresight.is_out_of_reach(self.records.name_of(survey))

    def is_current(self, path: Path | str) -> bool:
        """Whether this config would make the file from the same recipe and inputs. A deleted file may be current."""
        return self._is_current(self.records.name_of(path))

    def save(self) -> None:
        """Keep what was learned on the way, which a dry run must not."""
        self.records.save()
        self.memos.save()

    def _is_current(self, name: str) -> bool:
        if name not in self._verdicts:
            record = self.records.get(name)
            self._verdicts[name] = record is not None and self._holds(name, record)
        return self._verdicts[name]

    def _holds(self, name: str, record: Record) -> bool:
        recipe, path = record.recipe, self.records.results / name
        if not self._recipes.would_use(recipe):
            return False
        if recipe.stage != _EDITABLE_STAGE and path.is_file() and stamp_of(path) != record.stamp:
            return False
        if STAGES[recipe.stage].kind is Kind.SURVEY:
            return self._foresight.is_out_of_reach(name) or self._foresight.stamp(name) == record.stamp
        return all(self._coming_identity(source) == identity for source, identity in record.inputs.items())

    def _coming_identity(self, name: str) -> str | None:
        """What a file will be once it is up to date, if that can be known before its job runs."""
        if self._is_current(name) and (record := self.records.get(name)):
            return record.identity
        return self._foresight.stamp(name)
