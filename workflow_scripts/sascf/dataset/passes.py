"""Codec passes, the health check that guards them, and the rows that are mixed from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sascf.audio import FULL_SCALE, Audio, resample, to_pcm
from sascf.build import Shard
from sascf.codecs.base import Codec
from sascf.conditions import CONDITIONS
from sascf.config import Config, Mix
from sascf.corpora.recordings import Reader
from sascf.dataset.mix import mix, render
from sascf.dataset.plan import Clip
from sascf.dataset.shards import Row, row_key
from sascf.errors import SascfError
from sascf.files import read_json
from sascf.stores import Store


def genuine_pass(reader: Reader, files: Sequence[str], rate: int) -> Iterator[tuple[str, Audio]]:
    return ((file, resample(*reader.read(file), rate)) for file in files)


def codec_pass(codec: Codec, reader: Reader, files: Sequence[str], rate: int) -> Iterator[tuple[str, Audio]]:
    """The codec gets each recording at its original rate and level."""
    return zip(files, codec.resynthesize_many(map(reader.read, files), rate), strict=True)


def mixture_pass(
    codec: Codec, clips: Sequence[Clip], speech: Store, scenes: Store, settings: Mix
) -> Iterator[tuple[str, Audio]]:
    """The codec gets `M_rr` exactly as its shard holds it."""
    mixes = (mix(speech[clip.speech_file], scenes[clip.scene_file], settings) for clip in clips)
    sources = ((to_pcm(each)[0] / np.float32(FULL_SCALE), settings.sample_rate) for each in mixes)
    return zip((str(clip.id) for clip in clips), codec.resynthesize_many(sources), strict=True)


def mixed_rows(
    shard: Shard, clips: Iterable[Clip], stores: Mapping[str, Store], speech_s: Mapping[str, float], config: Config
) -> Iterator[tuple[Audio, Row]]:
    for clip in clips:
        names = {"speech": clip.speech_file, "scenes": clip.scene_file, "mixture": str(clip.id)}
        speech_end = 0 if shard.condition == "env_fake" else min(speech_s[clip.speech_file], config.mix.seconds)
        labels = {
            "scene": clip.scene, "codec": shard.codec, "label": CONDITIONS[shard.condition].label,
            "condition": shard.condition, "id": clip.id,
            "key": row_key(config.seed, shard.condition, shard.codec, clip.id),
            "speaker": clip.speaker, "location": clip.location, "speech_end": speech_end,
        }
        yield render({part: store[names[part]] for part, store in stores.items()}, config.mix), labels


def require_health(scores_file: Path) -> dict[str, Any]:
    """The health check's result, unless the codec failed it."""
    health = read_json(scores_file)
    if health["passed"] is False:
        raise SascfError(
            f"Codec {scores_file.parent.name} failed its health check: its output resembles the input by "
            f"{health['score']:.2f}, and a working codec reaches {health['pass_mark']}. Listen to the audio in "
            f"{scores_file.parent}, and replace the weights. For stand-in weights, set health_check: false."
        )
    return health
