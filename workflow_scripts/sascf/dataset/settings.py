"""The sections of the config that both tasks read."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from sascf.settings import Section

MOST_CLIPS = 1_000_000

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


class Mix(Section):
    sample_rate: int = Field(16000, ge=8000, le=48000)
    speech_dbfs: Decibels = -20
    scene_dbfs: Decibels = -30
    peak: float = Field(0.99, ge=0.01, le=1)
    seconds: float = Field(10, ge=1, le=60)

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)
