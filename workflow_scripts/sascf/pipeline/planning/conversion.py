"""The survey of voices, and the plan of the conversion task."""

from collections.abc import Mapping, Sequence
from functools import partial

from sascf.corpora.recordings import Excerpt
from sascf.dataset.rows import WeightFile
from sascf.dataset.settings import Snrs, Splits
from sascf.dataset.sharding import portions_of
from sascf.dataset.tasks.conversion.casting import CASTINGS
from sascf.dataset.tasks.conversion.manifest import Cast
from sascf.dataset.tasks.conversion.pieces import Pieces, is_audible
from sascf.dataset.tasks.conversion.plan import REFERENCE_COLUMNS, Planner, divide
from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S, analysis_jobs
from sascf.dataset.windows import Windows
from sascf.pipeline.planning.base import Documents, Scanned, planned_documents
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.tables import csv_text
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
    sources: str,
    targets: int | Sequence[str],
    seed: int,
    splits: Splits,
    split_sizes: Mapping[str, int],
    shard_size: int,
    seconds: float,
    snrs: Snrs | None = None,
) -> Documents:
    """Without `voices`, the targets are speakers of the corpus."""
    pieces = Pieces(speech.recordings, min(seconds, LONGEST_ROW_S), partial(_audible, speech), seed)
    wanted = voices or (targets if isinstance(targets, int) else sorted(targets))
    casting = CASTINGS[sources](pieces, wanted, splits.shares, seed)
    if not voices:
        casting.require_speakers()
    plan = Planner(pieces, casting, seed).plan(
        sizes=split_sizes,
        shares=splits.shares,
        scenes=scenes.recordings if scenes else [],
        windows=Windows(seconds, seed, speech_levels=speech.levels, scene_levels=(scenes or speech).levels),
        snrs=snrs,
    )
    portions = portions_of(split_sizes, shard_size)
    slices: dict[str, Sequence[object]] = {
        "summary": [Cast.of(plan).model_dump()],
        "sources": plan.work_of_sources(analysis_jobs(len(plan.targets))),
        "targets": plan.work_of_targets(),
        "genuine": list(divide(plan.genuine, portions)),
        "fakes": list(divide(plan.fakes, portions)),
    }
    references = {"references": [csv_text(REFERENCE_COLUMNS, plan.reference_rows())]}
    return planned_documents([clip.as_row() for clip in plan.genuine + plan.fakes], slices) | references


def _audible(speech: Scanned, pieces: Sequence[Excerpt]) -> set[Excerpt]:
    reader = speech.reader()
    return {piece for piece in pieces if is_audible(reader.read(piece)[0])}
