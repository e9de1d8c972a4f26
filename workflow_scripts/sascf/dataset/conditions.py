"""The conditions, their labels, what each is scored against, and the splits."""

from collections.abc import Collection
from typing import NamedTuple

GENUINE, SPOOF = 1, 0
REAL = "real"  # the codec of audio that met none
SPLITS = ("train", "validation", "test")
SPEECH, SCENES, MIXTURE = "speech", "scenes", "mixture"  # the parts that a clip is made from
CONVERTED = "rvc"  # the one condition of the conversion task, which holds both classes


class Condition(NamedTuple):
    formula: str
    label: int
    coded: tuple[str, ...] = ()  # the parts that pass through the codec
    genuine: tuple[str, ...] = ()
    references: tuple[str, ...] = ()  # a spoof condition is scored against the first of these that is built

    @property
    def has_speech(self) -> bool:
        return {*self.coded, *self.genuine} != {SCENES}

    @property
    def has_scene(self) -> bool:
        return {*self.coded, *self.genuine} != {SPEECH}

    @property
    def is_mixed(self) -> bool:
        """If not, it is speech alone or a scene alone."""
        return self.has_speech and self.has_scene


CONDITIONS = {
    "M_rr": Condition("mix(s, e)", GENUINE, genuine=(SPEECH, SCENES)),
    "M_ff": Condition("mix(X(s), X(e))", SPOOF, coded=(SPEECH, SCENES), references=("M_rr",)),
    "M_rf": Condition("mix(s, X(e))", GENUINE, coded=(SCENES,), genuine=(SPEECH,)),
    "M_fr": Condition("mix(X(s), e)", SPOOF, coded=(SPEECH,), genuine=(SCENES,), references=("M_rr",)),
    "m_f": Condition("X(mix(s, e))", SPOOF, coded=(MIXTURE,), references=("M_rr",)),
    "env_fake": Condition("X(e)", SPOOF, coded=(SCENES,), references=("env_real", "M_rr")),
    "env_real": Condition("e", GENUINE, genuine=(SCENES,)),
    "speech_real": Condition("s", GENUINE, genuine=(SPEECH,)),
    "speech_fake": Condition("X(s)", SPOOF, coded=(SPEECH,), references=("speech_real",)),
}
DEFAULT_CONDITIONS = ("M_rr", "M_ff", "M_rf", "M_fr", "m_f", "env_fake")  # those of SAS-CF
WITHOUT_SPEECH = tuple(name for name, condition in CONDITIONS.items() if not condition.has_speech)  # never pooled
NEVER_TRAINED = ("m_f", *WITHOUT_SPEECH)  # the first is the unseen condition


def label_of(condition: str, codec: str) -> int:
    if condition == CONVERTED:
        return GENUINE if codec == REAL else SPOOF
    return CONDITIONS[condition].label


def reference_of(condition: str, built: Collection[str]) -> str | None:
    """The condition among `built` whose genuine rows this one's fakes are scored against, if there is one.

    `rvc`, like any name from someone else's data, holds both classes and so is its own reference.
    """
    if condition not in CONDITIONS:
        return condition
    return next((name for name in CONDITIONS[condition].references if name in built), None)


def condition_name(name: str) -> str:
    """The proper spelling. Raises ValueError for an unknown condition."""
    for known in CONDITIONS:
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"'{name}' is not a condition. Choose from {', '.join(CONDITIONS)}")
