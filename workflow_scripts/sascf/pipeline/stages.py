"""The workflow's rules, as the records know them."""

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    SURVEY = auto()  # describes files outside the results, so it is outdated when they change
    PLAN = auto()  # quick enough to be worked out ahead of a run
    SUPPORT = auto()  # other jobs wait for it, but it does not shape what they write
    WORK = auto()


class Stage(NamedTuple):
    kind: Kind
    version: int

    @property
    def counts_by_content(self) -> bool:
        """If so, running it again outdates only the readers of those outputs that come out differently."""
        return self.kind is not Kind.WORK


# Raise a version when that stage's output changes. Codecs and feature sets have their own, in their tables.
STAGES = {
    "download_corpus": Stage(Kind.SUPPORT, 1),
    "scan": Stage(Kind.SURVEY, 3),
    "download_weights": Stage(Kind.SURVEY, 1),
    "list_voices": Stage(Kind.SURVEY, 1),
    "backbone": Stage(Kind.SURVEY, 1),
    "plan": Stage(Kind.PLAN, 3),
    "rvc_plan": Stage(Kind.PLAN, 5),
    "health": Stage(Kind.SUPPORT, 3),
    "rvc_health": Stage(Kind.SUPPORT, 1),
    "gpu_passes": Stage(Kind.SUPPORT, 1),
    "repeats": Stage(Kind.SUPPORT, 1),
    "genuine_pass": Stage(Kind.WORK, 1),
    "codec_pass": Stage(Kind.WORK, 1),
    "mix": Stage(Kind.WORK, 2),
    "rvc_analyse": Stage(Kind.WORK, 2),
    "rvc_match": Stage(Kind.WORK, 1),
    "rvc_assign": Stage(Kind.WORK, 1),
    "rvc_convert": Stage(Kind.WORK, 1),
    "rvc_shard": Stage(Kind.WORK, 2),
    "manifest": Stage(Kind.WORK, 2),
    "rvc_manifest": Stage(Kind.WORK, 2),
    "card": Stage(Kind.WORK, 3),
    "extract": Stage(Kind.WORK, 1),
    "sample": Stage(Kind.WORK, 2),
    "trial": Stage(Kind.WORK, 2),
    "neural": Stage(Kind.WORK, 1),
    "neural_scores": Stage(Kind.WORK, 1),
    "unseen": Stage(Kind.WORK, 2),
    "detector": Stage(Kind.WORK, 4),
    "transfer": Stage(Kind.WORK, 2),
    "page": Stage(Kind.WORK, 4),
}
