"""What jobs ask a scheduler for."""

from collections.abc import Callable
from typing import Any

from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.pipeline.config import Config

_START_MINUTES = 10
_SLOW_NODE = 4  # times slower than the machine that the costs were measured on
_GPU_PACE = 300  # times real time, for a codec of cost 1: a fifth of the goal, since no card has been timed
_HOST_COST = 0.5  # however cheap the codec, its audio must be read and written
_GPU_VOICE_PACE = 5
BACKBONE_COST = 0.15  # seconds on one core per second of audio, for a base-sized model's early layers
_HEAD_MINUTES = 120
GPU_THREADS = 8  # to read, resample and write for the card
GPU_MEMORY_MB = 16_000


def growing(amount: float | Callable[[Any], float]) -> Callable[[Any, int], int]:
    """A resource that grows with each retry. `amount` may be a function of the wildcards."""
    return lambda wildcards, attempt: round(attempt * (amount(wildcards) if callable(amount) else amount))


def shard_minutes(config: Config, cost: float) -> float:
    """A time limit for a job that takes `cost` seconds per second of a shard's audio."""
    clips = min(config.shard_size, max(config.clips, config.rvc.clips))
    return _minutes(cost * clips * config.mix.seconds)


def gpu_minutes(config: Config, cost: float) -> float:
    """A time limit for all of a codec's passes on one card."""
    audio_s = len(config.codec_task.coded_parts) * config.clips * config.mix.seconds
    return _minutes(max(cost, _HOST_COST) * audio_s / _GPU_PACE)


def voice_minutes(config: Config, on_gpu: bool) -> float:
    """A time limit for analysing one source, or converting into one voice, at real time or a card's multiple."""
    clips = config.rvc.clips / config.conversion_task.target_count
    return _minutes(clips * min(config.mix.seconds, LONGEST_ROW_S) / (_GPU_VOICE_PACE if on_gpu else 1))


def embedding_minutes(config: Config, task_name: str) -> float:
    """A time limit for training one task's neural detector."""
    task = config.tasks[task_name]
    clips = min(len(task.groups) * sum(task.split_sizes.values()), config.detection.neural.max_clips)
    return _HEAD_MINUTES + _minutes(BACKBONE_COST * clips * config.mix.seconds / GPU_THREADS)


def _minutes(seconds: float) -> float:
    return _START_MINUTES + _SLOW_NODE * seconds / 60
