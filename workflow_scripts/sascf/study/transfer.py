"""Each task's detector on the other tasks' test splits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from sascf.detectors.file import load_detector
from sascf.evaluation.clips import is_pooled
from sascf.evaluation.figures import Bootstrap, Figures
from sascf.storage.records import write_records
from sascf.study.sample import read_parts
from sascf.study.validation import score_parts


@dataclass(frozen=True, kw_only=True)
class StudiedTask:
    name: str
    detector: Path
    test_tables: Mapping[str, Sequence[Path]]  # by feature set
    training_speakers: Set[str]


class TransferRow(Figures):
    trained_on: str
    tested_on: str
    speakers_heard: str  # such as "2 of 5": the tasks split their speakers separately


def write_transfer(tasks: Sequence[StudiedTask], out: Path, *, resamples: int, seed: int) -> list[TransferRow]:
    """Write a CSV file with a row per ordered pair of tasks, and return those rows."""
    rows = [_transfer(trained, tested, resamples, seed) for trained, tested in permutations(tasks, 2)]
    write_records(out, TransferRow.columns("trained_on", "tested_on"), rows)
    return rows


def _transfer(trained: StudiedTask, tested: StudiedTask, resamples: int, seed: int) -> TransferRow:
    detector = load_detector(trained.detector)
    clips = score_parts(detector, read_parts(tested.test_tables[detector.features], detector.feature_set.columns))
    pool = clips[is_pooled(clips)]
    bootstrap = Bootstrap(pool, resamples, seed)
    heard = trained.training_speakers & set(clips["speaker"])
    return TransferRow(
        trained_on=trained.name,
        tested_on=tested.name,
        speakers_heard=f"{len(heard)} of {bootstrap.speakers}",
        **bootstrap.figures(pool).model_dump(),
    )
