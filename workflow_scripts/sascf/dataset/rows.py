"""What a row of the dataset says, and what it says about the models that made it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sascf.dataset.conditions import CONVERTED
from sascf.storage.digests import digest_of

if TYPE_CHECKING:
    from sascf.audio.signal import Audio, Pcm

COLUMNS = {  # beside `audio`, each with its Arrow type
    "scene": "string",
    "codec": "string",
    "label": "int8",
    "condition": "string",
    "id": "int64",
    "key": "string",
    "speaker": "string",
    "location": "string",
    "speech_end": "float32",
}


@dataclass(frozen=True)
class Labels:
    """What all versions of a clip share, and the voice that a conversion imitates."""

    id: int
    speaker: str
    scene: str | None
    location: str | None
    target: str | None = None


class Rendered(NamedTuple):
    audio: Audio
    labels: Labels
    speech_end_s: float
    snr_db: float | None = None  # if it was mixed
    extras: Mapping[str, str | None] = {}  # its cells in the other columns of the corpora's tables


def columns_of(condition: str, extras: Iterable[str] = ()) -> dict[str, str]:
    """The type of each column that follows `audio`."""
    target = {"target": "string"} if condition == CONVERTED else {}
    return COLUMNS | target | {"snr_db": "float64"} | dict.fromkeys(extras, "string")


def row_key(condition: str, codec: str, labels: Labels, pcm: Pcm) -> str:
    """It changes with the audio, so a score for one sound is never taken for another's."""
    sound = hashlib.sha256(pcm.astype("<i2", copy=False).data).hexdigest()
    return f"SAS_{digest_of(condition, codec, vars(labels), sound)[:16]}"


@dataclass(frozen=True)
class WeightFile:
    file: str
    sha256: str
    published: bool | None  # whether it is the publisher's file; None where no digest is published
    voice: str | None = None


@dataclass(frozen=True)
class Origin:
    """Where and with which weights some audio was computed. Several devices or precisions are joined by commas."""

    device: str = ""
    precision: str = ""
    weights: tuple[WeightFile, ...] = ()

    @classmethod
    def joining(cls, origins: Iterable[Origin]) -> Origin:
        origins = list(origins)
        return cls(
            device=_joined(origin.device for origin in origins),
            precision=_joined(origin.precision for origin in origins),
            weights=tuple(dict.fromkeys(file for origin in origins for file in origin.weights)),
        )


def _joined(lists: Iterable[str]) -> str:
    return ", ".join(sorted({name for names in lists for name in names.split(", ") if name}))
