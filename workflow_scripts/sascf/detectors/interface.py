"""What every kind of detector provides: a trainer that learns from labelled blocks, and the scorer that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

Array = NDArray[Any]
Parameters = Mapping[str, int | float]


class Reads(Enum):
    """What stands for a one-second block in a trainer's examples, and in its scorer's inputs."""

    FEATURES = "features"  # a row of a feature set
    AUDIO = "audio"  # the block's samples


@dataclass(frozen=True)
class Needs:
    """What one training job asks of its machine."""

    library: str  # the module that it imports. Scoring may do without it
    memory_mb: int = 4000
    gpu: bool = False


@dataclass(frozen=True)
class Examples:
    inputs: Array  # a row per block
    genuine: Array  # a flag per block


class Scorer(ABC):
    """A trained model. It is stored as named arrays of numbers, so that opening it runs no code."""

    @abstractmethod
    def score(self, inputs: Array) -> Array:
        """An uncalibrated score per row. Higher means genuine, and 0 is undecided."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """All that `from_arrays` needs."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Raises TypeError or LookupError if these are not a model's arrays."""


class Trainer(ABC):
    """Dry runs import trainers, so each imports its library only when it trains."""

    name: ClassVar[str]
    reads: ClassVar[Reads]
    needs: ClassVar[Needs]

    @abstractmethod
    def train(self, examples: Examples, parameters: Parameters, seed: int) -> Scorer:
        """The same examples, parameters and seed give the same scorer."""
