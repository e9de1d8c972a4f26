"""The codec task's manifest, and the card. They say what their inputs' records say, and never read the config."""

from pathlib import Path
from typing import Any

import yaml

from sascf.dataset.card import card_text, licence_text
from sascf.dataset.conditions import REAL
from sascf.dataset.manifest import read_manifest
from sascf.dataset.rows import Origin
from sascf.dataset.shards import Footer, extra_columns, read_footer
from sascf.dataset.tasks.codec.manifest import CodecFacts, CodecManifest, Health, PlanCounts
from sascf.pipeline.job import Input, Inputs, Output, Trace
from sascf.pipeline.jobs.manifests import (
    agreed,
    corpus_settings,
    recipes_of,
    shard_summaries,
    sources_of,
    write_manifest,
)
from sascf.storage.documents import read_document
from sascf.storage.files import write_text


def manifest(
    *,
    health_check: bool,
    max_unusable_share: float,
    credits: dict[str, tuple[str, str]],  # each codec's full name and its licence
    results: Path,
    trace: Trace,
    shards: Inputs,
    summary: Input,
    recordings: Inputs,
    health: Inputs,
    out: Output,
) -> None:
    footers = {path: read_footer(path) for path in shards}
    summaries = shard_summaries(footers, trace)
    verdicts = {trace.inputs[path].recipe.subject["codec"]: read_document(path, Health) for path in health}
    for codec, verdict in verdicts.items() if health_check else ():
        verdict.require_passed(codec, results)

    codecs, options = {}, {}
    for name in dict.fromkeys(shard.codec for shard in summaries.values() if shard.codec != REAL):
        passes = [each for each in recipes_of(trace, "codec_pass") if each.subject["codec"] == name]
        made_with = agreed({key: each.settings.get(key) for key in ("model", "options", "custom")} for each in passes)
        own = [footer for path, footer in footers.items() if trace.inputs[path].recipe.subject["codec"] == name]
        codecs[name] = _codec_facts(*credits[name], made_with["options"], own, verdicts.get(name))
        if made_with["options"]:
            options[name] = made_with["options"]

    plan = trace.inputs[summary].recipe.settings
    settings = {key: plan[key] for key in ("seed", "splits", "shard_size", "clips")} | {
        "mix": agreed(each.settings["mix"] for each in trace.upstream),
        "conditions": list(dict.fromkeys(shard.condition for shard in summaries.values())),
        "codecs": list(codecs),
        "codec_options": options,
        "health_check": health_check,
    }
    described = CodecManifest(
        settings=settings | corpus_settings(recordings, trace),
        sources=sources_of(recordings, trace, max_unusable_share),
        shards=summaries,
        extra_columns=tuple(extra_columns(shards[0])),
        plan=read_document(summary, PlanCounts),
        codecs=codecs,
    )
    write_manifest(out, described)


def card(
    *, tasks: str, config: dict[str, Any], manifests: Inputs, card: Output, licence: Output, settings: Output
) -> None:
    """`settings` is for repeating the run. It holds local paths, so it lies outside the dataset."""
    described = [read_manifest(path, task) for path, task in zip(manifests, tasks.split(), strict=True)]
    write_text(settings, yaml.safe_dump(config, sort_keys=False))
    write_text(licence, licence_text(described))
    write_text(card, card_text(described))


def _codec_facts(
    name: str, licence: str, options: dict[str, float], footers: list[Footer], health: Health | None
) -> CodecFacts:
    return CodecFacts(
        name=name,
        licence=licence,
        options=options,
        devices=sorted({f"{footer.device} {footer.precision}" for footer in footers}),
        weights=Origin.joining(footers).weights,
        health=health,
    )
