"""What the jobs that write each task's manifest share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sascf.corpora.settings import corpus_holding
from sascf.dataset.conditions import CONVERTED
from sascf.dataset.sharding import shard_file
from sascf.dataset.shards import Footer
from sascf.dataset.tasks.base import Manifest, ShardSummary, Source
from sascf.errors import SascfError
from sascf.pipeline.job import Trace
from sascf.pipeline.jobs.inputs import usable_table
from sascf.pipeline.records import Recipe
from sascf.storage.files import write_json


def recipes_of(trace: Trace, stage: str) -> list[Recipe]:
    return [recipe for recipe in trace.upstream if recipe.stage == stage]


def agreed(versions: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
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


def shard_summaries(footers: Mapping[Path, Footer], trace: Trace) -> dict[str, ShardSummary]:
    summaries = {}
    for path, footer in footers.items():
        recipe = trace.inputs[path].recipe
        condition, codec = recipe.subject.get("condition", CONVERTED), recipe.subject["codec"]
        summaries[shard_file(condition, codec, recipe.subject["name"])] = ShardSummary(
            condition=condition, codec=codec, split=recipe.settings["split"], **vars(footer)
        )
    return summaries


def corpus_settings(tables: list[Path], trace: Trace) -> dict[str, Any]:
    scans = [trace.inputs[path].recipe for path in tables]
    return {scan.subject["role"]: scan.settings["corpus"] for scan in scans}


def sources_of(tables: list[Path], trace: Trace, max_unusable_share: float) -> dict[str, Source]:
    sources = {}
    for path in tables:
        scan = trace.inputs[path].recipe
        role, corpus = scan.subject["role"], corpus_holding(scan.settings["content"], scan.settings["corpus"])
        table = usable_table(path, role, max_unusable_share)
        sources[role] = Source(
            credit=corpus.credit or corpus.kind.credit,
            licence=corpus.licence or corpus.kind.licence,
            recordings=len(table.recordings),
            unusable=len(table.unusable),
        )
    return sources


def write_manifest(path: Path, described: Manifest) -> None:
    write_json(path, described.model_dump(mode="json"))
