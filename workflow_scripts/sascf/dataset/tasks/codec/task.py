"""Which shards and passes the codec task has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sascf.codecs.registry import Variant
from sascf.corpora.settings import Corpus
from sascf.dataset.conditions import CONDITIONS, NEVER_TRAINED, REAL
from sascf.dataset.settings import Splits
from sascf.dataset.tasks.base import Task
from sascf.seeding import share_out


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
        super().__init__(corpora, share_out(clips, splits.shares), shard_size)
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
        return len({CONDITIONS[name].label for name in self.conditions if name not in NEVER_TRAINED}) == 2

    def _describe_fakes(self, clips: int) -> str:
        return f"codecs {', '.join(self.codecs)}, up to {clips:,} clips per condition and codec"


def passes_of(condition: str, codec: str) -> dict[str, str]:
    """The parts that a condition is made from, each with the codec that it went through."""
    parts = CONDITIONS[condition]
    return dict.fromkeys(parts.genuine, REAL) | dict.fromkeys(parts.coded, codec)
