"""Measuring a shard's blocks."""

from sascf.features.catalog import Channel
from sascf.features.extraction import extract_features
from sascf.features.tables import ShardName
from sascf.pipeline.job import Input, Output, Trace


def extract(
    *,
    condition: str,
    codec: str,
    name: str,
    split: str,
    features: str,
    channels: list[Channel],
    seed: int,
    trace: Trace,
    shard: Input,
    out: Output,
) -> None:
    extract_features(
        shard,
        out,
        features=features,
        shard=ShardName(condition, codec, name),
        split=split,
        channels=channels,
        seed=seed,
        provenance=trace.provenance,
    )
