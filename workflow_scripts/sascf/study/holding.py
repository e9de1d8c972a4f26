"""What a study holds out, besides its test split. Dry runs read this, so it imports nothing heavy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from sascf.dataset.conditions import CONDITIONS, NEVER_TRAINED
from sascf.dataset.sharding import Shard
from sascf.seeding import grouped

EACH = "each"


class Exposure(StrEnum):
    """Whether a detector met a codec before its test."""

    SEEN = "seen"
    UNSEEN = "unseen"
    UNSEEN_BITRATE = "unseen bitrate"  # it met the same model at another bitrate


@dataclass(frozen=True)
class Holding:
    codecs: tuple[str, ...] = ()  # they inform nothing
    conditions: tuple[str, ...] = ()  # nor do these: see `_one_sided`
    # With `each`, the study has a further round per model, which lacks that model's codecs.
    rounds: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def admits(self, shard: Shard) -> bool:
        """Whether the study may read this shard. Of what is held out, it reads only the test split."""
        return shard.portion.split == "test" or not (shard.codec in self.codecs or shard.condition in self.conditions)


def plan_holding(
    hold_out: str | Sequence[str], codecs: Collection[str], conditions: Collection[str], augment: Collection[str] = ()
) -> Holding:
    """From `detection`'s keys and what the codec task builds. Raises ValueError if they do not fit together."""
    named = set(codecs) if hold_out == EACH else {codec for name in hold_out for codec in _covered_by(name, codecs)}
    for codec in sorted(named):
        if (channel := family_of(codec).lower()) in augment:
            raise ValueError(f"{codec} would still be heard through detection.augment. Take {channel} out of that")
    if hold_out == EACH:
        families = grouped((family_of(codec), codec) for codec in codecs)
        if len(families) < 2:
            raise ValueError(f"{EACH} needs two codecs, and one codec's bitrates count as one. Add another to codecs")
        rounds = {family: tuple(members) for family, members in families.items()}
        return Holding(conditions=_one_sided(conditions), rounds=rounds)
    if named and named == set(codecs):
        raise ValueError(f"this holds out {', '.join(codecs)}, which leaves no codec to train on. Add one to codecs")
    return Holding(codecs=tuple(codec for codec in codecs if codec in named), conditions=_one_sided(conditions))


def family_of(codec: str) -> str:
    """`E` for `E@6`: the model, whatever its bitrate."""
    return codec.partition("@")[0]


def exposure_of(codec: str, trained_on: Collection[str]) -> Exposure:
    if codec in trained_on:
        return Exposure.SEEN
    return Exposure.UNSEEN_BITRATE if family_of(codec) in map(family_of, trained_on) else Exposure.UNSEEN


def _covered_by(name: str, codecs: Collection[str]) -> list[str]:
    """A name without a bitrate covers them all: they share their weights, so one gives the others away."""
    covered = [codec for codec in codecs if name.lower() in (codec.lower(), family_of(codec).lower())]
    if not covered:
        raise ValueError(f"'{name}' is not built. Add it to codecs, or choose from {', '.join(codecs) or 'none'}")
    return covered


def _one_sided(conditions: Collection[str]) -> tuple[str, ...]:
    """Those whose kind, with a scene or without, is built in one class only: a model would just listen for a scene."""
    trained = {name: CONDITIONS[name] for name in conditions if name not in NEVER_TRAINED}
    built = {(each.has_scene, each.label) for each in trained.values()}
    return tuple(name for name, each in trained.items() if (each.has_scene, 1 - each.label) not in built)
