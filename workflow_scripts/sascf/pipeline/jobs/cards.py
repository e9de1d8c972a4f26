"""Each task's manifest, and the card. They say what their inputs' records say, whatever the config is by now."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from sascf.codecs.registry import CODECS
from sascf.corpora.settings import corpus_holding
from sascf.dataset.card import card_text, licence_text
from sascf.dataset.conditions import CONVERTED, REAL
from sascf.dataset.manifest import read_manifest
from sascf.dataset.rows import Origin
from sascf.dataset.sharding import shard_file
from sascf.dataset.shards import Footer, read_footer
from sascf.dataset.tasks.base import Manifest, ShardSummary, Source
from sascf.dataset.tasks.codec.manifest import CodecFacts, CodecManifest, Health, PlanCounts
from sascf.dataset.tasks.conversion.manifest import Cast, ConversionManifest
from sascf.errors import SascfError
from sascf.pipeline.job import Input, Inputs, Output, Trace
from sascf.pipeline.jobs.inputs import usable_table
from sascf.pipeline.records import Recipe
from sascf.storage.documents import read_document
from sascf.storage.files import write_json, write_text
from sascf.voices.registry import CONVERTERS


def manifest(
    *,
    health_check: bool,
    max_unusable_share: float,
    results: Path,
    trace: Trace,
    shards: Inputs,
    summary: Input,
    recordings: Inputs,
    health: Inputs,
    out: Output,
) -> None:
    footers = {path: read_footer(path) for path in shards}
    summaries = _summaries(footers, trace)
    verdicts = {trace.inputs[path].recipe.subject["codec"]: read_document(path, Health) for path in health}
    for codec, verdict in verdicts.items() if health_check else ():
        verdict.require_passed(codec, results)

    codecs, options = {}, {}
    for name in dict.fromkeys(shard.codec for shard in summaries.values() if shard.codec != REAL):
        passes = [each for each in _recipes(trace, "codec_pass") if each.subject["codec"] == name]
        made_with = _agreed({key: each.settings[key] for key in ("model", "options")} for each in passes)
        own = [footer for path, footer in footers.items() if trace.inputs[path].recipe.subject["codec"] == name]
        codecs[name] = _codec_facts(made_with["model"], own, verdicts.get(name))
        if made_with["options"]:
            options[name] = made_with["options"]

    plan = trace.inputs[summary].recipe.settings
    settings = {key: plan[key] for key in ("seed", "splits", "shard_size", "clips")} | {
        "mix": _agreed(each.settings["mix"] for each in trace.upstream),
        "conditions": list(dict.fromkeys(shard.condition for shard in summaries.values())),
        "codecs": list(codecs),
        "codec_options": options,
        "health_check": health_check,
    }
    described = CodecManifest(
        settings=settings | _corpora(recordings, trace),
        sources=_sources(recordings, trace, max_unusable_share),
        shards=summaries,
        plan=read_document(summary, PlanCounts),
        codecs=codecs,
    )
    _write(out, described)


def rvc_manifest(
    *, max_unusable_share: float, trace: Trace, shards: Inputs, summary: Input, recordings: Inputs, out: Output
) -> None:
    footers = {path: read_footer(path) for path in shards}
    plan, cast = trace.inputs[summary].recipe.settings, read_document(summary, Cast)
    conversion = _agreed(each.settings["conversion"] for each in _recipes(trace, "rvc_convert"))
    mix = _agreed(each.settings["mix"] for each in _recipes(trace, "rvc_shard"))
    settings = {key: plan[key] for key in ("seed", "splits", "shard_size")}
    settings |= {"mix": {"seconds": plan["seconds"]} | mix, "rvc": plan["rvc"] | conversion}
    shared_model = CONVERTERS[plan["rvc"]["converter"]].codec
    described = ConversionManifest(
        settings=settings | _corpora(recordings, trace),
        sources=_sources(recordings, trace, max_unusable_share),
        shards=_summaries(footers, trace),
        plan=cast.plan,
        voices=cast.voices,
        weights=[(file.voice or shared_model, file) for file in Origin.joining(footers.values()).weights],
    )
    _write(out, described)


def card(
    *, tasks: str, config: dict[str, Any], manifests: Inputs, card: Output, licence: Output, settings: Output
) -> None:
    """`settings` is for repeating the run. It holds local paths, so it lies outside the dataset."""
    described = [read_manifest(path, task) for path, task in zip(manifests, tasks.split(), strict=True)]
    write_text(settings, yaml.safe_dump(config, sort_keys=False))
    write_text(licence, licence_text(described))
    write_text(card, card_text(described))


def _recipes(trace: Trace, stage: str) -> list[Recipe]:
    return [recipe for recipe in trace.upstream if recipe.stage == stage]


def _agreed(versions: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """All their keys together. One card cannot describe shards that disagree."""
    merged: dict[str, Any] = {}
    for version in versions:
        for key, value in version.items():
            if merged.setdefault(key, value) != value:
                raise SascfError(
                    f"The shards were made with different {key}: {merged[key]} and {value}. "
                    "Run the workflow again, without options that skip jobs."
                )
    return merged


def _summaries(footers: Mapping[Path, Footer], trace: Trace) -> dict[str, ShardSummary]:
    summaries = {}
    for path, footer in footers.items():
        recipe = trace.inputs[path].recipe
        condition, codec = recipe.subject.get("condition", CONVERTED), recipe.subject["codec"]
        summaries[shard_file(condition, codec, recipe.subject["name"])] = ShardSummary(
            condition=condition, codec=codec, split=recipe.settings["split"], **vars(footer)
        )
    return summaries


def _codec_facts(model: str, footers: list[Footer], health: Health | None) -> CodecFacts:
    return CodecFacts(
        name=CODECS[model].name,
        licence=CODECS[model].licence,
        devices=sorted({f"{footer.device} {footer.precision}" for footer in footers}),
        weights=Origin.joining(footers).weights,
        health=health,
    )


def _corpora(tables: list[Path], trace: Trace) -> dict[str, Any]:
    scans = [trace.inputs[path].recipe for path in tables]
    return {scan.subject["role"]: scan.settings["corpus"] for scan in scans}


def _sources(tables: list[Path], trace: Trace, max_unusable_share: float) -> dict[str, Source]:
    sources = {}
    for path in tables:
        scan = trace.inputs[path].recipe
        role, kind = scan.subject["role"], corpus_holding(scan.settings["content"], scan.settings["corpus"]).kind
        table = usable_table(path, role, max_unusable_share)
        sources[role] = Source(
            credit=kind.credit, licence=kind.licence, recordings=len(table.recordings), unusable=len(table.unusable)
        )
    return sources


def _write(path: Path, described: Manifest) -> None:
    write_json(path, described.model_dump(mode="json"))
