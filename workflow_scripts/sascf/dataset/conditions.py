"""The six conditions of SAS-CF, the labels and the splits."""

from __future__ import annotations

from typing import NamedTuple

GENUINE, SPOOF = 1, 0
REAL = "real"  # the codec of audio that met none
SPLITS = ("train", "validation", "test")


class Condition(NamedTuple):
    formula: str
    label: int
    coded: tuple[str, ...]  # the parts that pass through the codec
    genuine: tuple[str, ...]


CONDITIONS = {
    "M_rr": Condition("mix(s, e)", GENUINE, (), ("speech", "scenes")),
    "M_ff": Condition("mix(X(s), X(e))", SPOOF, ("speech", "scenes"), ()),
    "M_rf": Condition("mix(s, X(e))", GENUINE, ("scenes",), ("speech",)),
    "M_fr": Condition("mix(X(s), e)", SPOOF, ("speech",), ("scenes",)),
    "m_f": Condition("X(mix(s, e))", SPOOF, ("mixture",), ()),
    "env_fake": Condition("X(e)", SPOOF, ("scenes",), ()),
}
NEVER_TRAINED = ("m_f", "env_fake")  # the first is the unseen condition, and the second holds no speech


def condition_name(name: str) -> str:
    """The proper spelling. Raises ValueError for an unknown condition."""
    for known in CONDITIONS:
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"'{name}' is not a condition. Choose from {', '.join(CONDITIONS)}")
