"""The sections of the config that both tasks read."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from sascf.settings import Section, split_names

MOST_CLIPS = 1_000_000
WIDEST_SNR_DB = 90

Clips = Annotated[int, Field(ge=3, le=MOST_CLIPS)]
Decibels = Annotated[float, Field(ge=-90, le=0)]


class Splits(Section):
    train: float = Field(0.7, gt=0)
    validation: float = Field(0.1, gt=0)
    test: float = Field(0.2, gt=0)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if abs((total := self.train + self.validation + self.test) - 1) > 0.011:
            raise ValueError(f"train, validation and test must add up to 1, not {total:g}")
        return self

    @property
    def shares(self) -> dict[str, float]:
        return self.model_dump()


class SnrRange(Section):
    min: float
    max: float


Snrs = tuple[float, ...] | SnrRange


class Mix(Section):
    sample_rate: int = Field(16000, ge=8000, le=48000)
    speech_dbfs: Decibels = -20
    scene_dbfs: Decibels = -30
    snr_db: Snrs | None = None  # if set, it takes the place of `scene_dbfs`
    peak: float = Field(0.99, ge=0.01, le=1)
    seconds: float = Field(10, ge=1, le=60)

    @field_validator("snr_db", mode="before")
    @classmethod
    def _value_list_or_range(cls, given: Any) -> Snrs | None:
        if given is None or isinstance(given, SnrRange):
            return given
        if isinstance(given, dict):
            if set(given) != {"min", "max"} or _snr(given["min"]) > _snr(given["max"]):
                raise ValueError("a range has a min, and a max that is no lower, such as {min: 0, max: 20}")
            return SnrRange(**given)
        values = split_names(given)
        if values == []:
            raise ValueError("must not be empty. Set it to null for the SNR of the two levels")
        return tuple(sorted(set(map(_snr, values if isinstance(values, list | tuple) else [values]))))

    @property
    def snrs(self) -> Snrs:
        """What the plan deals out."""
        return self.snr_db or (self.speech_dbfs - self.scene_dbfs,)

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)


def _snr(value: Any) -> float:
    try:
        if not isinstance(value, bool) and abs(float(value)) <= WIDEST_SNR_DB:
            return float(value)
    except TypeError, ValueError:
        pass
    raise ValueError(
        f"{value!r} is not a number of decibels from -{WIDEST_SNR_DB} to {WIDEST_SNR_DB}. "
        "Give a value, a list such as [0, 10, 20], or a range such as {min: 0, max: 20}"
    )
