"""The config's description of a corpus."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import model_validator

from sascf.settings import AnyCase, Folder, Section


class Corpus(Section):
    corpus: str
    path: Folder | None = None

    @model_validator(mode="after")
    def _path_suits_corpus(self) -> Self:
        if self.corpus == "folder" and self.path is None:
            raise ValueError("a folder corpus needs a path")
        if self.corpus == "sample" and self.path is not None:
            raise ValueError("the sample corpus takes no path. Set corpus to the kind of corpus that the path holds")
        return self


class Speech(Corpus):
    corpus: Annotated[Literal["sample", "vctk", "folder"], AnyCase] = "sample"
    microphone: Annotated[Literal["mic1", "mic2"], AnyCase] = "mic1"


class Scenes(Corpus):
    corpus: Annotated[Literal["sample", "tau", "folder"], AnyCase] = "sample"
