"""What the classifiers share: each is fitted by its own library on standardised rows, then turned into arrays."""

import warnings
from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from sascf.detectors.classical.models import Linear, Model, Scaling
from sascf.detectors.interface import Examples, Parameters, Reads, Trainer
from sascf.settings import Section, split_names

Estimator = Any  # with scikit-learn's interface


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


class Classifier(Trainer):
    reads = Reads.FEATURES
    Settings: ClassVar[type[Search]]  # its section of `detection.search`

    def train(self, examples: Examples, parameters: Parameters, seed: int) -> Model:
        """Scaling is part of the model, so it is learned from these rows alone."""
        scaling = Scaling.of(examples.inputs)
        scaled = Examples(scaling.apply(examples.inputs), examples.genuine)
        if not scaled.inputs.any():  # nothing to learn, which some libraries refuse
            return Linear(*scaling, coefficients=np.zeros(scaled.inputs.shape[1]), bias=np.zeros(()))
        with warnings.catch_warnings(action="ignore"):  # about convergence, which the scores show
            estimator = self.estimator(parameters, scaled, seed)
            estimator.fit(scaled.inputs, scaled.genuine.astype(int))
        return self.to_model(estimator, scaling, scaled)

    @abstractmethod
    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        """The library's estimator for these standardised examples, not yet fitted."""

    @abstractmethod
    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        """Arrays that score as the fitted estimator does."""
