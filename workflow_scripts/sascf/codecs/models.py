"""Where a codec comes from: its files, and what a recipe says of it. Nothing here runs or imports a codec."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sascf.codecs.spec import Spec
from sascf.storage.download import fetch_missing

if TYPE_CHECKING:
    from sascf.codecs.base import Codec


@dataclass(frozen=True)
class ModelFile:
    name: str  # for the card, so without any local folder
    path: Path
    digest: str | None = None  # the publisher's SHA-256


class Model(ABC):
    """What a codec's variants share. `folder` is always `<weights>/<ID>`."""

    spec: Spec
    has_files = True  # if so, a build takes their checksums, and checks the codec's health

    @property
    def recipe(self) -> dict[str, Any]:
        """What shapes its output besides its files and options, as plain JSON without local paths."""
        return {}

    @abstractmethod
    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        """Every option's value. Raises ValueError for an option that is wrong, or a file that no download brings."""

    @abstractmethod
    def files(self, folder: Path) -> list[ModelFile]:
        """All whose content shapes its output. Before `fetch`, some may not exist."""

    def fetch(self, folder: Path) -> None:  # noqa: B027
        """Download what is missing."""

    @abstractmethod
    def load(self, name: str, folder: Path, device: str, options: Mapping[str, float]) -> Codec:
        """`name` is the variant's, for messages."""


class BuiltIn(Model):
    def __init__(self, spec: Spec) -> None:
        self.spec, self.has_files = spec, bool(spec.files)

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        return self.spec.settings(given)

    def files(self, folder: Path) -> list[ModelFile]:
        return [ModelFile(remote.name, folder / remote.name, remote.digest) for remote in self.spec.files]

    def fetch(self, folder: Path) -> None:
        fetch_missing(self.spec.files, folder)

    def load(self, name: str, folder: Path, device: str, options: Mapping[str, float]) -> Codec:
        return self.spec.import_class()(self.spec, [file.path for file in self.files(folder)], device, **options)
