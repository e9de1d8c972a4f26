"""The files that shape a model's output: a publisher's weights, or a custom codec's own code."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sascf.codecs.models import ModelFile
from sascf.codecs.registry import Variant
from sascf.storage.download import Remote, fetch_missing


@dataclass(frozen=True)
class Weights:
    folder: Path  # `<weights>/<ID>`
    codec: Variant | None = None  # it knows its own files
    remotes: tuple[Remote, ...] = ()  # a converter's

    @property
    def recipe(self) -> dict[str, Any]:
        return self.codec.source.recipe if self.codec else {}

    def files(self) -> list[ModelFile]:
        """Before `fetch`, some may not exist."""
        if self.codec:
            return self.codec.source.files(self.folder)
        return [ModelFile(remote.name, self.folder / remote.name, remote.digest) for remote in self.remotes]

    def fetch(self) -> None:
        if self.codec:
            self.codec.source.fetch(self.folder)
        else:
            fetch_missing(self.remotes, self.folder)

    def as_json(self) -> dict[str, Any]:
        """For a job's options."""
        return asdict(self) | {"codec": self.codec and self.codec.as_json()}
