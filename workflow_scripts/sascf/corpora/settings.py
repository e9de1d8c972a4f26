"""The config's description of a corpus."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from sascf.corpora.kind import Content, CorpusKind
from sascf.corpora.registry import CORPORA
from sascf.settings import AnyCase, Folder, Section


class Corpus(Section):
    content: ClassVar[Content]
    corpus: Annotated[str, AnyCase] = "sample"
    path: Folder | None = None
    official_splits: bool = True
    credit: str | None = None  # for the card, in place of its kind's
    licence: str | None = None

    @property
    def kind(self) -> CorpusKind:
        return CORPORA[self.content][self.corpus]

    @property
    def fetched_name(self) -> str:
        """Its folder's name, if the workflow fetches it. The demo has one name for two corpora."""
        return f"{self.corpus}_{self.content}" if self.kind.is_demo else self.corpus

    @field_validator("corpus")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in CORPORA[cls.content]:
            raise ValueError(
                f"'{name}' is not a corpus of {cls.content}. Choose from {', '.join(CORPORA[cls.content])}"
            )
        return name

    @model_validator(mode="after")
    def _path_suits_kind(self) -> Self:
        if self.path is None and self.kind.fetch is None:
            raise ValueError(f"a {self.corpus} corpus needs a path")
        if self.path is not None and self.kind.is_demo:
            raise ValueError(
                f"the {self.corpus} corpus takes no path. Set corpus to the kind of corpus that the path holds"
            )
        return self


class Speech(Corpus):
    content = "speech"
    microphone: Annotated[Literal["mic1", "mic2"], AnyCase] = "mic1"


class Scenes(Corpus):
    content = "scenes"


def corpus_holding(content: Content, recorded: Mapping[str, Any]) -> Corpus:
    """From settings that were validated before, and recorded without their path."""
    return (Speech if content == Speech.content else Scenes).model_construct(**recorded)
