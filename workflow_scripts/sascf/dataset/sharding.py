"""How a task's clips are divided into shards. The config alone fixes this, so a dry run sees every job."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class Portion(NamedTuple):
    """One shard's worth of a split's clips. Every condition and codec has a shard for it."""

    split: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number:05d}"


class Shard(NamedTuple):
    condition: str
    codec: str
    portion: Portion


def portions_of(split_sizes: Mapping[str, int], shard_size: int) -> list[Portion]:
    return [
        Portion(split, number)
        for split, clips in split_sizes.items()
        for number in range(math.ceil(clips / shard_size))
    ]


def shard_file(condition: str, codec: str, portion_name: str) -> str:
    """Its path within the dataset."""
    return f"{condition}/{codec}/{portion_name}.parquet"
