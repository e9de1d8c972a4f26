"""The conditions, their labels, and the splits."""

from __future__ import annotations

from typing import NamedTuple

GENUINE, SPOOF = 1, 0
REAL = "real"  # the codec of audio that met none
SPLITS = ("train", "validation", "test")
SPEECH, SCENES, MIXTURE = "speech", "scenes", "mixture"  # the parts that a clip is made from
CONVERTED = "rvc"  # the one condition of the conversion task, which holds both classes


class Condition(NamedTuple):
    formula: str
    label: int
    coded: tuple[str, ...]  # the parts that pass through the codec
    genuine: tuple[str, ...]

    @property
    def is_mixed(self) -> bool:
        """If not, it is a scene alone, at its own level."""
        return {*self.coded, *self.genuine} != {SCENES}


CONDITIONS = {
    "M_rr": Condition("mix(s, e)", GENUINE, (), (SPEECH, SCENES)),
    "M_ff": Condition("mix(X(s), X(e))", SPOOF, (SPEECH, SCENES), ()),
    "M_rf": Condition("mix(s, X(e))", GENUINE, (SCENES,), (SPEECH,)),
    "M_fr": Condition("mix(X(s), e)", SPOOF, (SPEECH,), (SCENES,)),
    "m_f": Condition("X(mix(s, e))", SPOOF, (MIXTURE,), ()),
    "env_fake": Condition("X(e)", SPOOF, (SCENES,), ()),
}
NEVER_TRAINED = ("m_f", "env_fake")  # the first is the unseen condition, and the second holds no speech


def label_of(condition: str, codec: str) -> int:
    if condition == CONVERTED:
        return GENUINE if codec == REAL else SPOOF
    return CONDITIONS[condition].label


def condition_name(name: str) -> str:
    """The proper spelling. Raises ValueError for an unknown condition."""
    for known in CONDITIONS:
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"'{name}' is not a condition. Choose from {', '.join(CONDITIONS)}")
