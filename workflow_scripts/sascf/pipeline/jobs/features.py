"""Measuring a shard's blocks."""

from __future__ import annotations

from collections.abc import Iterator

from sascf.audio.channels import degrade
from sascf.audio.encoding import decode
from sascf.audio.signal import Audio, resample
from sascf.dataset.shards import Row, read_rows
from sascf.features.blocks import RATE
from sascf.features.catalog import AUGMENTED
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import write_features
from sascf.pipeline.build import Build, Shard
from sascf.seeding import seeded_number


def extract(build: Build, table: str, condition: str, codec: str, name: str) -> None:
    shard = Shard(condition, codec, name)
    channels = build.config.detection.augment if table.endswith(AUGMENTED) else ()

    def clips() -> Iterator[tuple[Audio, int, Row]]:
        for row in read_rows(build.shard_file(shard)):
            audio, rate = decode(row["audio"])
            if channels:  # chosen by id, so that a clip's genuine and fake versions go through the same one
                row["channel"] = channels[seeded_number(build.config.seed, "channel", row["id"]) % len(channels)]
                audio, rate = degrade(resample(audio, rate, RATE), RATE, row["channel"]), RATE
            yield audio, rate, row | {"split": shard.split}

    write_features(build.feature_file(table, shard), clips(), FEATURE_SETS[table.removesuffix(AUGMENTED)])
