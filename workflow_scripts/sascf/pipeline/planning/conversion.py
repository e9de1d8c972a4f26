"""The survey of voices, and the plan of the conversion task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from sascf.corpora.recordings import Excerpt
from sascf.dataset.conditions import SPLITS
from sascf.dataset.rows import WeightFile
from sascf.dataset.settings import Splits
from sascf.dataset.sharding import portions_of
from sascf.dataset.tasks.conversion import plan as conversion_plan
from sascf.dataset.tasks.conversion.manifest import Cast
from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.dataset.windows import Windows
from sascf.pipeline.planning.base import Documents, Scanned, planned_documents
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.voices.catalogue import VoiceFiles


def voice_files(voice: VoiceFiles, checksums: Checksums) -> tuple[WeightFile, ...]:
    return tuple(WeightFile(path.name, checksums.of(path), published=None, voice=voice.name) for path in voice.files)


def voice_documents(voices: Sequence[VoiceFiles], checksums: Checksums) -> Documents:
    return {
        "names": [document_text([voice.name for voice in voices])],
        "voices": [document_text(voice_files(voice, checksums)) for voice in voices],
    }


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
    planner = conversion_plan.Planner(speech.recordings, min(seconds, LONGEST_ROW_S), partial(_audible, speech), seed)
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
    return planned_documents([clip.as_row() for clip in plan.genuine + plan.fakes], slices)


def _audible(speech: Scanned, pieces: Sequence[Excerpt]) -> set[Excerpt]:
    reader = speech.reader()
    return {piece for piece in pieces if conversion_plan.is_audible(reader.read(piece)[0])}
