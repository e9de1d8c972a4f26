"""Codec passes, and the rows that are mixed from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sascf.audio.signal import Audio, as_mono, resample, to_pcm
from sascf.codecs.base import Codec
from sascf.corpora.recordings import Reader
from sascf.dataset.conditions import CONDITIONS
from sascf.dataset.mix import mix, render
from sascf.dataset.plan import Clip
from sascf.dataset.shards import Row, row_key
from sascf.pipeline.build import Shard
from sascf.pipeline.config import Config, Mix
from sascf.storage.stores import Store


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
    sources = ((as_mono(to_pcm(each)[0]), settings.sample_rate) for each in mixes)
    return zip((str(clip.id) for clip in clips), codec.resynthesize_many(sources), strict=True)


def mixed_rows(
    shard: Shard, clips: Iterable[Clip], stores: Mapping[str, Store], speech_s: Mapping[str, float], config: Config
) -> Iterator[tuple[Audio, Row]]:
    for clip in clips:
        names = {"speech": clip.speech_file, "scenes": clip.scene_file, "mixture": str(clip.id)}
        speech_end = 0 if shard.condition == "env_fake" else min(speech_s[clip.speech_file], config.mix.seconds)
        labels = {
            "scene": clip.scene,
            "codec": shard.codec,
            "label": CONDITIONS[shard.condition].label,
            "condition": shard.condition,
            "id": clip.id,
            "key": row_key(config.seed, shard.condition, shard.codec, clip.id),
            "speaker": clip.speaker,
            "location": clip.location,
            "speech_end": speech_end,
        }
        yield render({part: store[names[part]] for part, store in stores.items()}, config.mix), labels
