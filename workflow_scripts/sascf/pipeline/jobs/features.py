"""Measuring a shard's blocks."""

from __future__ import annotations

from sascf.features.catalog import AUGMENTED
from sascf.features.extraction import extract_features
from sascf.features.tables import ShardName
from sascf.pipeline.build import Build, Shard


def extract(build: Build, table: str, condition: str, codec: str, name: str) -> None:
    shard = Shard(condition, codec, name)
    extract_features(
        build.shard_file(shard),
        build.feature_file(table, shard),
        features=table.removesuffix(AUGMENTED),
        shard=ShardName(condition, codec, name),
        split=shard.split,
        channels=build.config.detection.augment if table.endswith(AUGMENTED) else (),
        seed=build.config.seed,
    )
