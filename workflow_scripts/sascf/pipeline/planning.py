"""The text of every survey and plan. Their jobs write it, and `foresight` compares it with what is there."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sascf.audio.levels import Levels
from sascf.corpora.listing import Listing
from sascf.corpora.recordings import Excerpt, Recording
from sascf.corpora.scan import Scan
from sascf.dataset.conditions import SPLITS
from sascf.dataset.rows import WeightFile
from sascf.dataset.settings import Splits
from sascf.dataset.sharding import portions_of
from sascf.dataset.tasks.codec import plan as codec_plan
from sascf.dataset.tasks.codec.manifest import PlanCounts
from sascf.dataset.tasks.conversion import plan as conversion_plan
from sascf.dataset.tasks.conversion.manifest import Cast
from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.dataset.windows import Windows
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.download import Remote
from sascf.storage.files import write_text
from sascf.storage.tables import csv_text
from sascf.voices.catalogue import VoiceFiles

if TYPE_CHECKING:
    from sascf.corpora.reader import Reader

Documents = dict[str, list[str]]  # by the name of a rule's output: one text for each of its files


class Scanned(NamedTuple):
    recordings: list[Recording]
    root: Path
    checksums: Checksums

    def reader(self) -> Reader:
        from sascf.corpora.reader import Reader  # a plan of short recordings needs no decoder

        return Reader(self.root, self.checksums)

    def levels(self, recording: Recording) -> Levels:
        return self.reader().levels(recording)

    def audible(self, pieces: Sequence[Excerpt]) -> set[Excerpt]:
        reader = self.reader()
        return {piece for piece in pieces if conversion_plan.is_audible(reader.read(piece)[0])}


def write_documents(documents: Documents, **files: list[Path]) -> None:
    for name, texts in documents.items():
        for path, text in zip(files[name], texts, strict=True):
            write_text(path, text)


def scan_documents(scan: Scan, listing: Listing, folder: Path) -> Documents:
    return {
        "table": [document_text(scan.table)],
        "root": [document_text(os.path.relpath(listing.root, folder))],
        "unusable": [csv_text(("file", "reason"), scan.table.unusable)],
    }


def weight_files(remotes: Sequence[Remote], folder: Path, checksums: Checksums) -> tuple[WeightFile, ...]:
    files = []
    for remote in remotes:
        checksum = checksums.of(folder / remote.name)
        files.append(WeightFile(remote.name, checksum, published=checksum == remote.digest if remote.digest else None))
    return tuple(files)


def voice_files(voice: VoiceFiles, checksums: Checksums) -> tuple[WeightFile, ...]:
    return tuple(WeightFile(path.name, checksums.of(path), published=None, voice=voice.name) for path in voice.files)


def voice_documents(voices: Sequence[VoiceFiles], checksums: Checksums) -> Documents:
    return {
        "names": [document_text([voice.name for voice in voices])],
        "voices": [document_text(voice_files(voice, checksums)) for voice in voices],
    }


def plan_documents(
    speech: Scanned, scenes: Scanned, *, seed: int, clips: int, splits: Splits, shard_size: int, seconds: float
) -> Documents:
    windows = Windows(seconds, seed, speech_levels=speech.levels, scene_levels=scenes.levels)
    plan = codec_plan.make_plan(
        speech.recordings, scenes.recordings, clips=clips, shares=splits.shares, seed=seed, windows=windows
    )
    portions = list(codec_plan.divide(plan, shard_size))
    utterances = [[clip.speech for clip in portion] for portion in portions]
    backgrounds = [[clip.scene for clip in portion] for portion in portions]
    slices: dict[str, Sequence[object]] = {
        "summary": [PlanCounts.of(plan).model_dump()],
        "labels": [[clip.labels for clip in portion] for portion in portions],
        "speech": utterances,
        "scenes": backgrounds,
        "new_speech": codec_plan.first_uses(utterances),
        "new_scenes": codec_plan.first_uses(backgrounds),
    }
    return _documents([clip.as_row() for clip in plan], slices)


def rvc_plan_documents(
    speech: Scanned,
    scenes: Scanned | None,
    voices: Sequence[str] | None,
    *,
    targets: int | Sequence[str],
    seed: int,
    splits: Splits,
    split_sizes: Mapping[str, int],
    shard_size: int,
    seconds: float,
) -> Documents:
    """Without `voices`, the targets are speakers of the corpus."""
    planner = conversion_plan.Planner(speech.recordings, min(seconds, LONGEST_ROW_S), speech.audible, seed)
    plan = planner.plan(
        voices or planner.speakers_as_targets(targets),
        sizes=split_sizes,
        shares=splits.shares,
        scenes=scenes.recordings if scenes else [],
        windows=Windows(seconds, seed, speech_levels=speech.levels, scene_levels=(scenes or speech).levels),
    )
    # The config fixes the number of jobs, so those beyond the corpus's sources get nothing to do.
    idle = max(len(plan.targets), len(SPLITS)) - len(plan.sources)
    portions = portions_of(split_sizes, shard_size)
    slices: dict[str, Sequence[object]] = {
        "summary": [Cast.of(plan).model_dump()],
        "sources": [*map(plan.work_of_source, plan.sources), *[conversion_plan.SourceWork()] * idle],
        "targets": list(map(plan.work_of_target, plan.targets)),
        "genuine": list(conversion_plan.divide(plan.genuine, portions)),
        "fakes": list(conversion_plan.divide(plan.fakes, portions)),
    }
    return _documents([clip.as_row() for clip in plan.genuine + plan.fakes], slices)


def _documents(rows: Sequence[Mapping[str, object]], slices: Mapping[str, Sequence[object]]) -> Documents:
    table = csv_text(list(rows[0]), (list(row.values()) for row in rows))
    return {"table": [table]} | {name: list(map(document_text, values)) for name, values in slices.items()}
