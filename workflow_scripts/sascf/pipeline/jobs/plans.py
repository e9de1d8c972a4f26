"""The codec task's plan: the whole table for people, and a slice of it for each job."""

from pathlib import Path

from sascf.dataset.settings import Snrs, Splits
from sascf.pipeline.job import Inputs, Outputs, Supports
from sascf.pipeline.jobs.inputs import Place, usable_table
from sascf.pipeline.planning.base import Scanned, write_documents
from sascf.pipeline.planning.codec import plan_documents
from sascf.storage.checksums import Checksums


def plan(
    *,
    seed: int,
    clips: int,
    splits: Splits,
    shard_size: int,
    seconds: float,
    dealt_snrs: Snrs | None,
    max_unusable_share: float,
    corpora: dict[str, Place],
    recordings: Inputs,
    roots: Supports,
    table: Outputs,
    summary: Outputs,
    labels: Outputs,
    speech: Outputs,
    scenes: Outputs,
    snrs: Outputs,
    extras: Outputs,
    new_speech: Outputs,
    new_scenes: Outputs,
) -> None:
    scanned = scanned_corpora(corpora, recordings, roots, max_unusable_share)
    documents = plan_documents(
        *scanned, seed=seed, clips=clips, splits=splits, shard_size=shard_size, seconds=seconds, snrs=dealt_snrs
    )
    slices = {"labels": labels, "speech": speech, "scenes": scenes, "snrs": snrs, "extras": extras}
    write_documents(documents, table=table, summary=summary, new_speech=new_speech, new_scenes=new_scenes, **slices)


def scanned_corpora(
    corpora: dict[str, Place], tables: list[Path], roots: list[Path], most_unusable: float
) -> list[Scanned]:
    """The speech, and the scenes if the task has any."""
    return [
        Scanned(usable_table(table, role, most_unusable).recordings, place.root(root), Checksums(place.checksums))
        for (role, place), table, root in zip(corpora.items(), tables, roots, strict=True)
    ]
