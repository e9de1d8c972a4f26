"""Mixing and writing shards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from sascf.audio.signal import Audio
from sascf.corpora.recordings import Table
from sascf.dataset.manifest import dataset_lock, read_manifests
from sascf.dataset.passes import mixed_rows
from sascf.dataset.plan import clips_of, load_plan
from sascf.dataset.shards import Row, write_shard
from sascf.pipeline.build import Build, Shard
from sascf.pipeline.recipes import Recipes
from sascf.storage.digests import digest_of, file_digest
from sascf.storage.stores import Store


def shard(build: Build, condition: str, codec: str, name: str) -> None:
    own = Shard(condition, codec, name)
    clips = clips_of(load_plan(build.plan), own.split, own.number, build.config.shard_size)
    speech_s = {recording.file: recording.seconds for recording in Table.load(build.recordings("speech")).recordings}
    with ExitStack() as stack:
        stores = {part: stack.enter_context(Store(files)) for part, files in build.parts_of(own).items()}
        origins = [origin for store in stores.values() for origin in store.origins]
        store_shard(build, own, mixed_rows(own, clips, stores, speech_s, build.config), origins)


def identity_of(recipes: Recipes, own: Shard, plan_digest: str) -> str:
    return digest_of(recipes.shard_identity(own), plan_digest)


def distinct_weights(origins: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The weight files behind these stores or shards, each once."""
    return list({digest_of(file): file for origin in origins for file in origin["weights"]}.values())


def store_shard(build: Build, own: Shard, rows: Iterable[tuple[Audio, Row]], origins: Sequence[dict[str, Any]]) -> None:
    origin = {
        "identity": identity_of(Recipes(build), own, file_digest(build.plan_of(own.task))),
        "device": ", ".join(sorted({each["device"] for each in origins})) or "cpu",
        "precision": ", ".join(sorted({each["precision"] for each in origins})) or "float32",
        "weights": distinct_weights(origins),
    }
    rate = build.config.mix.sample_rate
    footer = write_shard(build.shard_file(own), rows, rate=rate, condition=own.condition, origin=origin)
    with dataset_lock(build.work):
        listed = read_manifests(build.dataset).get(own.task, {"shards": {}})["shards"].get(own.file)
        if listed and listed["digest"] != footer["digest"]:  # until its own job runs, no card beats a false one
            build.card.unlink(missing_ok=True)
            build.manifest(own.task).unlink(missing_ok=True)
