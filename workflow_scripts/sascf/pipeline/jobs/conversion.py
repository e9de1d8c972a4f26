"""The conversion task's jobs that need no converter: the list of voices, the plan and the manifest."""

from pathlib import Path
from typing import Any

from sascf.dataset.rows import Origin
from sascf.dataset.settings import Snrs, Splits
from sascf.dataset.shards import extra_columns, read_footer
from sascf.dataset.tasks.conversion.manifest import BaseFacts, Cast, ConversionManifest, VoiceHealth
from sascf.pipeline.job import Input, Inputs, OptionalInput, Output, Outputs, Supports, Trace
from sascf.pipeline.jobs.inputs import Place
from sascf.pipeline.jobs.manifests import (
    agreed,
    corpus_settings,
    recipes_of,
    shard_summaries,
    sources_of,
    write_manifest,
)
from sascf.pipeline.jobs.plans import scanned_corpora
from sascf.pipeline.layout import Layout
from sascf.pipeline.planning.base import write_documents
from sascf.pipeline.planning.conversion import rvc_plan_documents, voice_documents
from sascf.storage.checksums import Checksums
from sascf.storage.documents import read_document
from sascf.voices.catalogue import BASE, Match, choose_voices
from sascf.voices.registry import ConverterSpec, find_converter


def list_voices(
    *, targets: int | list[str], seed: int, folder: Path, checksums: Path, names: Outputs, voices: Outputs
) -> None:
    memo = Checksums(checksums)
    documents = voice_documents(choose_voices(folder, targets, seed), memo)
    write_documents(documents, names=names, voices=voices)
    memo.save()


def rvc_plan(
    *,
    rvc: dict[str, Any],
    seed: int,
    splits: Splits,
    split_sizes: dict[str, int],
    shard_size: int,
    seconds: float,
    dealt_snrs: Snrs | None,
    max_unusable_share: float,
    corpora: dict[str, Place],
    recordings: Inputs,
    roots: Supports,
    voices: OptionalInput,
    table: Outputs,
    summary: Outputs,
    references: Outputs,
    sources: Outputs,
    targets: Outputs,
    genuine: Outputs,
    fakes: Outputs,
) -> None:
    speech, *scenes = scanned_corpora(corpora, recordings, roots, max_unusable_share)
    documents = rvc_plan_documents(
        speech,
        scenes[0] if scenes else None,
        read_document(voices, list[str]) if voices else None,
        sources=rvc["sources"],
        targets=rvc["targets"],
        seed=seed,
        splits=splits,
        split_sizes=split_sizes,
        shard_size=shard_size,
        seconds=seconds,
        snrs=dealt_snrs,
    )
    slices = {"sources": sources, "targets": targets, "genuine": genuine, "fakes": fakes}
    write_documents(documents, table=table, summary=summary, references=references, **slices)
    planned = sum(voice.clips for voice in read_document(summary[0], Cast).voices.values())
    if planned < rvc["clips"]:
        print(f"rvc.clips is {rvc['clips']}, but the speakers' recordings allow only {planned} clips per class.")


def rvc_manifest(
    *,
    max_unusable_share: float,
    results: Path,
    trace: Trace,
    shards: Inputs,
    summary: Input,
    recordings: Inputs,
    matches: OptionalInput,
    health: Inputs,
    out: Output,
    health_check: bool = True,  # a converter that is not checked is not told
) -> None:
    verdicts = [read_document(path, VoiceHealth) for path in health]
    for slot, verdict in enumerate(verdicts if health_check else ()):
        verdict.require_passed(Layout(results).voice_health_folder(slot))

    footers = {path: read_footer(path) for path in shards}
    plan, cast = trace.inputs[summary].recipe.settings, read_document(summary, Cast)
    conversion = agreed(each.settings["conversion"] for each in recipes_of(trace, "rvc_convert"))
    mix = agreed(each.settings["mix"] for each in recipes_of(trace, "rvc_shard"))
    settings = {key: plan[key] for key in ("seed", "splits", "shard_size")}
    rvc = plan["rvc"] | conversion | ({"voices": BASE} if matches else {})
    settings |= {"mix": {"seconds": plan["seconds"]} | mix, "rvc": rvc}
    settings |= {"health_check": health_check} if verdicts else {}
    spec, corpora = find_converter(rvc["converter"]), corpus_settings(recordings, trace)
    speech_corpus = next(iter(corpora.values()))["corpus"]
    described = ConversionManifest(
        settings=settings | corpora,
        sources=sources_of(recordings, trace, max_unusable_share),
        shards=shard_summaries(footers, trace),
        extra_columns=tuple(extra_columns(shards[0])),
        plan=cast.plan,
        voices=cast.voices,
        weights=[(file.voice or spec.codec, file) for file in Origin.joining(footers.values()).weights],
        method=spec.method,
        base=_base_facts(spec, matches, speech_corpus),
        health={verdict.voice: verdict for verdict in verdicts},
    )
    write_manifest(out, described)


def _base_facts(spec: ConverterSpec, matches: Path | None, speech_corpus: str) -> BaseFacts | None:
    if not spec.base or not matches:
        return None
    found = read_document(matches, dict[str, Match])
    return BaseFacts(corpus=spec.base.corpus, is_its_corpus=speech_corpus == spec.base.corpus, matches=found)
