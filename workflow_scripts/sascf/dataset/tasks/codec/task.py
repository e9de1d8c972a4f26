"""Which shards and passes the codec task has."""

import copy
from collections.abc import Collection, Mapping, Sequence

from sascf.codecs.registry import Variant
from sascf.corpora.settings import Corpus
from sascf.dataset.conditions import CONDITIONS, NEVER_TRAINED, REAL, SCENES, SPEECH
from sascf.dataset.settings import Splits
from sascf.dataset.tasks.base import Task
from sascf.seeding import share_out

LABELS, SNRS, EXTRAS = "labels", "snrs", "extras"  # with SPEECH and SCENES, the slices of a portion's plan
MIXTURE_SLICES = (LABELS, SCENES, SPEECH, SNRS)  # those that a mixture's pass reads


class CodecTask(Task):
    name, title, target, plan_file = "codec", "Codec fakes", "dataset", "plan.csv"

    def __init__(
        self,
        corpora: Mapping[str, Corpus],
        *,
        conditions: Sequence[str],
        codecs: Sequence[Variant],
        clips: int,
        splits: Splits,
        shard_size: int,
    ) -> None:
        """Of `corpora`, it keeps the scenes only if a condition has any."""
        self.has_scenes = any(CONDITIONS[name].has_scene for name in conditions)
        used = {role: corpus for role, corpus in corpora.items() if role != SCENES or self.has_scenes}
        super().__init__(used, share_out(clips, splits.shares), shard_size)
        self.conditions = [name for name in CONDITIONS if name in conditions]
        uses_codecs = any(CONDITIONS[name].coded for name in conditions)
        self.codecs = {codec.name: codec for codec in codecs} if uses_codecs else {}

    @property
    def groups(self) -> list[tuple[str, str]]:
        return [
            (condition, codec)
            for condition in self.conditions
            for codec in (self.codecs if CONDITIONS[condition].coded else [REAL])
        ]

    @property
    def coded_parts(self) -> list[str]:
        """The parts that some condition passes through the codecs."""
        return list(dict.fromkeys(part for name in self.conditions for part in CONDITIONS[name].coded))

    @property
    def engine_codecs(self) -> list[str]:
        """Those that a GPU can run."""
        return [name for name, codec in self.codecs.items() if codec.spec.uses_engine]

    @property
    def is_studied(self) -> bool:
        """Both classes must come in scenes, or both without, or a detector would learn to hear the scene."""
        trained = [CONDITIONS[name] for name in self.conditions if name not in NEVER_TRAINED]
        return any(len({each.label for each in trained if each.is_mixed == mixed}) == 2 for mixed in (True, False))

    def without(self, codecs: Collection[str]) -> CodecTask:
        """The same task, with these codecs left out."""
        task = copy.copy(self)
        task.codecs = {name: codec for name, codec in self.codecs.items() if name not in codecs}
        vars(task).pop("shards", None)  # they may have been cached
        return task

    def _describe_fakes(self, clips: int) -> str:
        return f"codecs {', '.join(self.codecs)}, up to {clips:,} clips per condition and codec"


def passes_of(condition: str, codec: str) -> dict[str, str]:
    """The parts that a condition is made from, each with the codec that it went through."""
    parts = CONDITIONS[condition]
    return dict.fromkeys(parts.genuine, REAL) | dict.fromkeys(parts.coded, codec)


def slices_of(condition: str) -> tuple[str, ...]:
    """The slices of the plan that a condition's shards read. A change in any other leaves them alone."""
    parts = CONDITIONS[condition]
    if parts.is_mixed:
        return (*MIXTURE_SLICES, EXTRAS)
    return (LABELS, SPEECH if parts.has_speech else SCENES, EXTRAS)
