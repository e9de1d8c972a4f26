"""The `detection` section of the config."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from sascf.detectors.classical.base import Search
from sascf.detectors.classical.registry import CLASSIFIERS, FOR_WIDE_ROWS
from sascf.detectors.neural.settings import NeuralSettings
from sascf.features.catalog import AUGMENTED, Channel
from sascf.settings import AnyCase, Distinct, Listed, Section, split_names
from sascf.study.holding import EACH

if TYPE_CHECKING:  # a type checker cannot follow types that are made from the registry
    ClassifierName = str
    Searches = Section
else:
    ClassifierName = Literal[*CLASSIFIERS]
    _sections: dict[str, Any] = {name: (each.Settings, each.Settings()) for name, each in CLASSIFIERS.items()}
    Searches = create_model("Searches", __base__=Section, **_sections)


Models = Annotated[tuple[Annotated[ClassifierName, AnyCase], ...], Listed, Distinct]


class DetectionSettings(Section):
    models: Annotated[Models, Field(min_length=1)] = tuple(CLASSIFIERS)
    fine_models: Models = (FOR_WIDE_ROWS,)
    augment: Annotated[tuple[Annotated[Channel, AnyCase], ...], Listed, Distinct] = ()
    folds: int = Field(10, ge=2, le=10)
    trials: int = Field(2, ge=1, le=1000)
    search_folds: int = Field(3, ge=1, le=10)
    max_blocks: int = Field(1_500_000, ge=1000)
    resamples: int = Field(1000, ge=100, le=100_000)
    search: Searches = Searches()
    backbone: str | None = None
    neural: NeuralSettings = NeuralSettings()
    hold_out: Literal["each"] | tuple[str, ...] = ()
    attribute: bool = False

    @field_validator("hold_out", mode="before")
    @classmethod
    def _each_or_codecs(cls, value: Any) -> str | tuple[str, ...]:
        names = () if value is None else split_names(value)
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"must be a list of codecs, or the word {EACH}")
        names = tuple(name.strip() for name in names)
        return EACH if [name.lower() for name in names] == [EACH] else names

    @model_validator(mode="after")
    def _augments_something(self) -> Self:
        if self.augment and not self.fine_models:
            raise ValueError("augment applies to fine_models, which is empty. Name one, or empty augment")
        return self

    def search_of(self, classifier: str) -> Search:
        return getattr(self.search, classifier)

    @property
    def entrants(self) -> list[tuple[str, str]]:
        """The leaderboard's rows, as feature set and classifier."""
        return [*(("study", name) for name in self.models), *(("fine", name) for name in self.fine_models)]

    @property
    def feature_sets(self) -> tuple[str, ...]:
        return ("study", "fine") if self.fine_models else ("study",)

    @property
    def feature_tables(self) -> tuple[str, ...]:
        return (*self.feature_sets, f"fine{AUGMENTED}") if self.augment else self.feature_sets
