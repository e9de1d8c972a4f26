"""Each task's plan: the whole table for people, and a slice of it for each job."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from sascf.dataset.settings import Splits
from sascf.dataset.tasks.conversion.manifest import Cast
from sascf.pipeline import planning
from sascf.pipeline.job import Inputs, OptionalInput, Outputs, Supports
from sascf.pipeline.jobs.inputs import Place, usable_table
from sascf.pipeline.planning import Scanned
from sascf.storage.checksums import Checksums
from sascf.storage.documents import read_document


def plan(
    *,
    seed: int,
    clips: int,
    splits: Splits,
    shard_size: int,
    seconds: float,
    max_unusable_share: float,
    corpora: dict[str, Place],
    recordings: Inputs,
    roots: Supports,
    table: Outputs,
    summary: Outputs,
    labels: Outputs,
    speech: Outputs,
    scenes: Outputs,
    new_speech: Outputs,
    new_scenes: Outputs,
) -> None:
    scanned = _scanned(corpora, recordings, roots, max_unusable_share)
    documents = planning.plan_documents(
        *scanned, seed=seed, clips=clips, splits=splits, shard_size=shard_size, seconds=seconds
    )
    slices = {"labels": labels, "speech": speech, "scenes": scenes, "new_speech": new_speech, "new_scenes": new_scenes}
    planning.write_documents(documents, table=table, summary=summary, **slices)


def rvc_plan(
    *,
    rvc: dict[str, Any],
    seed: int,
    splits: Splits,
    split_sizes: dict[str, int],
    shard_size: int,
    seconds: float,
    max_unusable_share: float,
    corpora: dict[str, Place],
    recordings: Inputs,
    roots: Supports,
    voices: OptionalInput,
    table: Outputs,
    summary: Outputs,
    sources: Outputs,
    targets: Outputs,
    genuine: Outputs,
    fakes: Outputs,
) -> None:
    speech, *scenes = _scanned(corpora, recordings, roots, max_unusable_share)
    documents = planning.rvc_plan_documents(
        speech,
        scenes[0] if scenes else None,
        read_document(voices, list[str]) if voices else None,
        targets=rvc["targets"],
        seed=seed,
        splits=splits,
        split_sizes=split_sizes,
        shard_size=shard_size,
        seconds=seconds,
    )
    slices = {"sources": sources, "targets": targets, "genuine": genuine, "fakes": fakes}
    planning.write_documents(documents, table=table, summary=summary, **slices)
    planned = sum(voice.clips for voice in read_document(summary[0], Cast).voices.values())
    if planned < rvc["clips"]:
        print(f"rvc.clips is {rvc['clips']}, but the speakers' recordings allow only {planned} clips per class.")


def _scanned(corpora: dict[str, Place], tables: list[Path], roots: list[Path], most_unusable: float) -> list[Scanned]:
    """The speech, and the scenes if the task has any."""
    return [
        Scanned(usable_table(table, role, most_unusable).recordings, place.root(root), Checksums(place.checksums))
        for (role, place), table, root in zip(corpora.items(), tables, roots, strict=True)
    ]
