"""Each task's detectors on the other tasks' test splits."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import pandas as pd

from sascf.detectors.file import load_detector
from sascf.evaluation.clips import is_pooled
from sascf.evaluation.figures import Bootstrap, Figures
from sascf.storage.records import write_records
from sascf.storage.tables import read_csv
from sascf.study.files import AUDIO, NEURAL
from sascf.study.neural import read_scores
from sascf.study.sample import read_parts
from sascf.study.summary import Finalist
from sascf.study.validation import score_parts


@dataclass(frozen=True, kw_only=True)
class StudiedTask:
    name: str
    best: Finalist
    detector: Path  # that finalist's
    test_tables: Mapping[str, Sequence[Path]]  # by feature set
    neural_scores: Mapping[str, Sequence[Path]]  # of its neural detector, by the task whose shards it scored
    training_speakers: Set[str]


class TransferRow(Figures):
    trained_on: str
    tested_on: str
    speakers_heard: str  # such as "2 of 5": the tasks split their speakers separately
    model: str
    features: str


_COLUMNS = TransferRow.columns("trained_on", "tested_on")


def write_transfer(tasks: Sequence[StudiedTask], out: Path, *, resamples: int, seed: int) -> None:
    """A CSV file with a row per ordered pair of tasks for the best detector, and one for the neural detector."""
    rows = []
    for trained, tested in permutations(tasks, 2):
        for model, features, clips in _scored(trained, tested):
            pool = clips[is_pooled(clips)]
            bootstrap = Bootstrap(pool, resamples, seed)
            heard = trained.training_speakers & set(pool["speaker"])
            row = TransferRow(
                trained_on=trained.name,
                tested_on=tested.name,
                speakers_heard=f"{len(heard)} of {bootstrap.speakers}",
                model=model,
                features=features,
                **bootstrap.figures(pool).model_dump(),
            )
            rows.append(row)
    write_records(out, _COLUMNS, rows)


def read_transfer(path: Path) -> list[TransferRow]:
    rows = ({name: cell for name, cell in zip(_COLUMNS, cells, strict=True) if cell} for cells in read_csv(path))
    return [TransferRow.model_validate(row) for row in rows]


def _scored(trained: StudiedTask, tested: StudiedTask) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each detector's model and features, and the other task's clips with its scores."""
    best = trained.best
    if best.features != AUDIO:
        detector = load_detector(trained.detector)
        parts = read_parts(tested.test_tables[best.features], detector.feature_set.columns)
        yield best.model, best.features, score_parts(detector, parts)
    if tested.name in trained.neural_scores:
        yield NEURAL, AUDIO, read_scores(trained.neural_scores[tested.name])
