"""A task's manifest, and the card."""

from __future__ import annotations

import shlex
from collections import Counter
from typing import Any

import yaml

from sascf.codecs.registry import CODECS
from sascf.dataset.card import card_text
from sascf.dataset.manifest import FORMAT, SETTINGS_FILE, Manifest, dataset_lock, read_manifests, shards_on_disk
from sascf.dataset.plan import load_plan
from sascf.dataset.rvc_plan import Cast, load_rvc_plan
from sascf.dataset.shards import read_footer
from sascf.errors import SascfError
from sascf.pipeline.build import Build
from sascf.pipeline.jobs.codecs import checked_health
from sascf.pipeline.jobs.corpora import usable_table
from sascf.pipeline.jobs.shards import distinct_weights, identity_of
from sascf.pipeline.recipes import Recipes
from sascf.storage.digests import digest_of, file_digest
from sascf.storage.files import write_json, write_text

Footers = dict[str, dict[str, Any]]


def card(build: Build, task: str) -> None:
    recipes = Recipes(build)
    footers = _current_footers(recipes, task)
    kept = ("rows", "samples", "clipped_samples", "digest", "device", "precision")
    manifest = {
        "format": FORMAT,
        "settings": recipes.settings(task),
        "sources": {role: _source(build, role) for role in build.roles(task)},
        **(_rvc_facts if task == "rvc" else _codec_facts)(build, footers),
        "shards": {file: {name: footer[name] for name in kept} for file, footer in footers.items()},
        "unlisted": _set_aside(build, task),
    }
    with dataset_lock(build.work):
        write_json(build.manifest(task), manifest)
        manifests = read_manifests(build.dataset)
        for other in list(manifests):
            if other not in build.tasks or digest_of(manifests[other]["settings"]) != digest_of(
                recipes.settings(other)
            ):
                build.manifest(other).unlink()
                del manifests[other]
        write_text(build.results / SETTINGS_FILE, yaml.safe_dump(build.config.model_dump(mode="json"), sort_keys=False))
        write_text(build.card, card_text(manifests))


def _current_footers(recipes: Recipes, task: str) -> Footers:
    build, footers, stale = recipes.build, {}, []
    plan_digest = file_digest(build.plan_of(task))
    for shard in build.shards(task):
        try:
            footers[shard.file] = read_footer(build.shard_file(shard))
        except SascfError:
            footers[shard.file] = {"identity": None}
        if footers[shard.file]["identity"] != identity_of(recipes, shard, plan_digest):
            stale.append(str(build.shard_file(shard)))
    if stale:
        raise SascfError(
            f"{len(stale)} of the shards are damaged or from other settings. Make them again by adding: "
            f"--forcerun {shlex.join(stale)}"
        )
    return footers


def _set_aside(build: Build, task: str) -> list[str]:
    """Move surplus shards out of the folders in use. Those of deselected codecs and conditions stay, unlisted."""
    listed = {shard.file for shard in build.shards(task)}
    folders = {file.rpartition("/")[0] for file in listed}
    others = [file for file in shards_on_disk(build.dataset, task) if file not in listed]
    for file in others:
        if file.rpartition("/")[0] in folders:
            retired = build.results / "retired" / file
            retired.parent.mkdir(parents=True, exist_ok=True)
            (build.dataset / file).replace(retired)
            print(f"{file} is from older settings. It is now {retired}.")
    return [file for file in others if (build.dataset / file).exists()]


def _source(build: Build, role: str) -> dict[str, object]:
    table, (credit, licence) = (
        usable_table(build, role),
        (build.corpus(role).kind.credit, build.corpus(role).kind.licence),
    )
    return {"credit": credit, "licence": licence, "recordings": len(table.recordings), "unusable": len(table.unusable)}


def _codec_facts(build: Build, footers: Footers) -> Manifest:
    plan = load_plan(build.plan)
    codecs = {}
    for name in build.codecs:
        own = [footer for file, footer in footers.items() if file.split("/")[1] == name]
        codecs[name] = {
            "name": CODECS[name].name,
            "licence": CODECS[name].licence,
            "devices": sorted({f"{footer['device']} {footer['precision']}" for footer in own}),
            "weights": distinct_weights(own),
            "health": checked_health(build, name),
        }
    counts = {
        "clips": len(plan),
        "speakers": len({clip.speaker for clip in plan}),
        "locations": len({clip.location for clip in plan}),
        "repeated_scenes": len(plan) - len({clip.scene_file for clip in plan}),
        "repeated_utterances": len(plan) - len({clip.speech_file for clip in plan}),
    }
    return {"plan": counts, "codecs": codecs}


def _rvc_facts(build: Build, footers: Footers) -> Manifest:
    cast, plan = Cast.load(build.cast), load_rvc_plan(build.plan_of("rvc"))
    pairs = Counter((clip.speaker, clip.target) for clip in plan if clip.target)
    fakes, speakers = Counter(clip.target for clip in plan), {clip.speaker for clip in plan}
    counts = {
        "pairs": len(pairs),
        "possible_pairs": sum(source != target for source in cast.sources for target in cast.targets),
        "fewest_per_pair": min(pairs.values()),
        "most_per_pair": max(pairs.values()),
    }
    return {
        "plan": counts,
        "voices": {name: {"clips": fakes[name], "genuine": name in speakers} for name in cast.targets},
        "weights": [(file.get("voice", "RVC"), file) for file in distinct_weights(footers.values())],
    }
