"""The `detection` section of the config."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sascf.features.catalog import AUGMENTED, Channel
from sascf.settings import Section, lower_case, split_names

Classifier = Literal[
    "xgboost", "random_forest", "lightgbm", "catboost", "svm", "sgd", "logistic_regression", "ridge", "knn"
]


def _as_list(value: Any) -> Any:
    return split_names(value) if isinstance(value, str | list | tuple) else [value]


_CHOICES = (BeforeValidator(_as_list), Field(min_length=1, max_length=100))
Rows = Annotated[int, Field(ge=100)]
Counts = Annotated[tuple[Annotated[int, Field(ge=1, le=100_000)], ...], *_CHOICES]
Depths = Annotated[tuple[Annotated[int, Field(ge=1, le=16)], ...], *_CHOICES]
Leaves = Annotated[tuple[Annotated[int, Field(ge=2, le=4096)], ...], *_CHOICES]
Shares = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], *_CHOICES]
Amounts = Annotated[tuple[Annotated[float, Field(gt=0)], ...], *_CHOICES]


class Search(Section):
    """A model's cap on training rows, and the values to try for each of its library's parameters."""

    max_rows: Rows = 500_000

    @property
    def space(self) -> dict[str, tuple[float, ...]]:
        return self.model_dump(exclude={"max_rows"})


class XGBoost(Search):
    n_estimators: Counts = (150,)
    max_depth: Depths = (5, 3, 7)
    learning_rate: Shares = (0.2, 0.1, 0.3)


class RandomForest(Search):
    max_rows: Rows = 100_000
    n_estimators: Counts = (60,)
    max_features: Shares = (0.15, 0.3)
    min_samples_leaf: Counts = (2, 1, 5)


class LightGBM(Search):
    n_estimators: Counts = (150,)
    num_leaves: Leaves = (31, 15, 63)
    learning_rate: Shares = (0.2, 0.1, 0.3)


class CatBoost(Search):
    iterations: Counts = (150,)
    depth: Depths = (5, 4, 6)
    learning_rate: Shares = (0.2, 0.1, 0.3)


class Svm(Search):
    max_rows: Rows = 20_000
    C: Amounts = (10, 1, 100)
    gamma: Amounts = (1, 0.3, 3)


class Sgd(Search):
    alpha: Amounts = (0.001, 0.0001, 0.01)


class LogisticRegression(Search):
    C: Amounts = (0.03, 1, 100)


class Ridge(Search):
    alpha: Amounts = (1, 100, 10_000)


class Knn(Search):
    max_rows: Rows = 20_000
    n_neighbors: Counts = (5, 15, 45)


class Searches(Section):
    xgboost: XGBoost = XGBoost()
    random_forest: RandomForest = RandomForest()
    lightgbm: LightGBM = LightGBM()
    catboost: CatBoost = CatBoost()
    svm: Svm = Svm()
    sgd: Sgd = Sgd()
    logistic_regression: LogisticRegression = LogisticRegression()
    ridge: Ridge = Ridge()
    knn: Knn = Knn()


_NAMES = (BeforeValidator(split_names), AfterValidator(lambda names: tuple(dict.fromkeys(names))))
Models = Annotated[tuple[Annotated[Classifier, BeforeValidator(lower_case)], ...], *_NAMES]


class DetectionSettings(Section):
    models: Annotated[Models, Field(min_length=1)] = get_args(Classifier)
    fine_models: Models = ("logistic_regression",)
    augment: Annotated[tuple[Annotated[Channel, BeforeValidator(lower_case)], ...], *_NAMES] = ()
    folds: int = Field(10, ge=2, le=10)
    trials: int = Field(2, ge=1, le=1000)
    search_folds: int = Field(3, ge=1, le=10)
    max_blocks: int = Field(1_500_000, ge=1000)
    resamples: int = Field(1000, ge=100, le=100_000)
    search: Searches = Searches()

    @model_validator(mode="after")
    def _augments_something(self) -> Self:
        if self.augment and not self.fine_models:
            raise ValueError("augment applies to fine_models, which is empty. Name one, or empty augment")
        return self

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
