"""From a shard of the dataset to its feature table."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sascf.audio.channels import degrade
from sascf.audio.encoding import decode
from sascf.audio.signal import resample
from sascf.dataset.shards import read_rows
from sascf.features.blocks import RATE
from sascf.features.catalog import Channel
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import Clip, ClipLabels, ShardName, write_features
from sascf.seeding import seeded_number


def extract_features(
    shard_file: Path,
    out: Path,
    *,
    features: str,
    shard: ShardName,
    split: str,
    channels: Sequence[Channel] = (),
    seed: int = 0,
    provenance: Mapping[str, object] | None = None,
) -> None:
    """Write the table of one feature set. With `channels`, each clip is first degraded by one of them."""
    clips = _clips(shard_file, split, channels, seed)
    write_features(out, clips, FEATURE_SETS[features], shard=shard, provenance=provenance)


def _clips(shard_file: Path, split: str, channels: Sequence[Channel], seed: int) -> Iterator[Clip]:
    for row in read_rows(shard_file):
        audio, rate = decode(row["audio"])
        channel = None
        if channels:  # chosen by id, so that a clip's genuine and fake versions go through the same one
            channel = channels[seeded_number(seed, "channel", row["id"]) % len(channels)]
            audio = degrade(resample(audio, rate, RATE), RATE, channel)
            rate = RATE
        labels = ClipLabels(
            id=row["id"],
            key=row["key"],
            label=row["label"],
            split=split,
            condition=row["condition"],
            codec=row["codec"],
            scene=row["scene"] or "",
            speaker=row["speaker"] or "",
            location=row["location"] or "",
            target=row.get("target") or "",
            channel=channel or "",
            snr_db=row.get("snr_db"),
        )
        yield Clip(audio, rate, labels, row["speech_end"])
