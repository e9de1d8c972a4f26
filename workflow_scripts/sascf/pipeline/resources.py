"""What jobs ask a scheduler for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.pipeline.config import Config

_START_MINUTES = 10
_SLOW_NODE = 4  # times slower than the machine that the costs were measured on


def growing(amount: float | Callable[[Any], float]) -> Callable[[Any, int], int]:
    """A resource that grows with each retry. `amount` may be a function of the wildcards."""
    return lambda wildcards, attempt: round(attempt * (amount(wildcards) if callable(amount) else amount))


def shard_minutes(config: Config, cost: float) -> float:
    """A time limit for a job that takes `cost` seconds per second of a shard's audio."""
    clips = min(config.shard_size, max(config.clips, config.rvc.clips))
    return _minutes(cost * clips * config.mix.seconds)


def voice_minutes(config: Config) -> float:
    """A time limit for analysing one source, or converting into one voice, at about real time."""
    clips = config.rvc.clips / config.conversion_task.target_count
    return _minutes(clips * min(config.mix.seconds, LONGEST_ROW_S))


def _minutes(seconds: float) -> float:
    return _START_MINUTES + _SLOW_NODE * seconds / 60
