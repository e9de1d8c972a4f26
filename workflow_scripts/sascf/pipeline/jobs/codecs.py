"""Weights, health checks and codec passes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from tqdm import tqdm

from sascf.audio.encoding import write
from sascf.codecs import health as measure
from sascf.codecs.base import Codec
from sascf.codecs.registry import CODECS, load_codec
from sascf.dataset import passes
from sascf.dataset.conditions import REAL
from sascf.dataset.plan import clips_of, draw, first_used, load_plan
from sascf.errors import SascfError
from sascf.pipeline.build import Build, Shard
from sascf.pipeline.digests import Digests
from sascf.pipeline.gpus import claimed_device
from sascf.pipeline.jobs.corpora import reader_of
from sascf.storage.files import read_json, write_json, write_text
from sascf.storage.stores import Store, write_store
from sascf.voices.catalogue import SHARED_FILES, SHARED_FOLDER


def weights(build: Build, model: str) -> None:
    files = SHARED_FILES if model == SHARED_FOLDER else CODECS[model].files
    Digests(build.work / "weights").fetch(files, build.config.weights / model)
    write_text(build.weights_marker(model), "")


@contextmanager
def _loaded(build: Build, codec: str) -> Iterator[Codec]:
    config = build.config
    with claimed_device(config.device if CODECS[codec].uses_engine else "cpu", build.work / "gpus") as device:
        yield load_codec(codec, config.weights, device, **config.options_of(codec))


def health(build: Build, name: str) -> None:
    """It only measures. The codec's passes enforce the verdict, so that switching the check on or off redoes none."""
    folder, reader, scores = build.results / "health" / name, reader_of(build, "speech"), []
    with _loaded(build, name) as codec:
        for number, recording in enumerate(islice(draw(list(reader.recordings.values()), 0), measure.UTTERANCES)):
            source, rate = reader.read(recording.file, 0, min(recording.frames, measure.LONGEST_S * recording.rate))
            fake = codec.resynthesize(source, rate)
            write(folder / f"{number}-source.wav", [source], rate)
            write(folder / f"{number}-{name}.wav", [fake], rate)
            scores.append(measure.similarity(source, fake, rate))
    write_json(build.health(name), {"score": round(sum(scores) / len(scores), 3), "pass_mark": measure.PASS_MARK})


def checked_health(build: Build, name: str) -> dict[str, float] | None:
    """None for a codec without weights."""
    if not build.health_of(name):
        return None
    result = read_json(build.health(name))
    if build.config.health_check and result["score"] < result["pass_mark"]:
        raise SascfError(
            f"Codec {name} failed its health check: its output resembles the input by {result['score']:.2f}, and a "
            f"working codec reaches {result['pass_mark']}. Listen to the audio in {build.results / 'health' / name}, "
            "and replace the weights. For stand-in weights, set health_check: false."
        )
    return result


def genuine_pass(build: Build, part: str, name: str) -> None:
    shard, config = Shard(part, REAL, name), build.config
    files = first_used(load_plan(build.plan), part, shard.split, shard.number, config.shard_size)
    arrays = passes.genuine_pass(reader_of(build, part), files, config.mix.sample_rate)
    write_store(build.pass_file(REAL, part, name), arrays, {})


def codec_pass(build: Build, codec_name: str, part: str, name: str) -> None:
    checked_health(build, codec_name)
    shard, config, plan = Shard(part, codec_name, name), build.config, load_plan(build.plan)
    speech, scenes = (build.pass_files(REAL, each, name) if part == "mixture" else [] for each in ("speech", "scenes"))
    with _loaded(build, codec_name) as codec, Store(speech) as speech_store, Store(scenes) as scene_store:
        if part == "mixture":
            clips = clips_of(plan, shard.split, shard.number, config.shard_size)
            count, arrays = len(clips), passes.mixture_pass(codec, clips, speech_store, scene_store, config.mix)
        else:
            files = first_used(plan, part, shard.split, shard.number, config.shard_size)
            count, arrays = len(files), passes.codec_pass(codec, reader_of(build, part), files, config.mix.sample_rate)
        digests = Digests(build.work / "weights").describe(codec.spec.files, config.weights / codec_name)
        origin = {"device": codec.device, "precision": codec.precision, "weights": digests}
        progress = tqdm(arrays, f"{codec_name} {part} {name}", count, unit="clip", delay=30, mininterval=30)
        write_store(build.pass_file(codec_name, part, name), progress, origin)
