"""Writing a finished study's files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from sascf.detectors.file import save_detector
from sascf.evaluation.audit import AuditRow
from sascf.evaluation.breakdown import CodecRow, ConditionRow, SceneRow
from sascf.features.sets import STUDY
from sascf.storage.files import write_text
from sascf.storage.records import Record, write_records
from sascf.study import files
from sascf.study.conclusion import Conclusion
from sascf.study.structure import Correlation
from sascf.study.summary import LeaderboardRow, MatrixCell, Summary


def write_study(
    conclusion: Conclusion, out: Path, names: Iterable[str], *, provenance: Mapping[str, object] | None = None
) -> Iterator[Path]:
    """Write the named files into `out`, yielding each once it is complete. Nothing else there is touched."""
    summary = conclusion.summary
    tables = _tables(summary)
    features_of = {files.BEST_DETECTOR: summary.best.features, files.STUDY_DETECTOR: STUDY.name}
    for name in names:
        path = out / name
        if name in features_of:
            save_detector(conclusion.detectors[features_of[name]], path, provenance=provenance)
        elif name == files.TEST_SCORES:
            _write_scores(path, conclusion.test_clips)
        elif name == files.SUMMARY:
            summary.save(path)
        else:
            columns, rows = tables[name]
            write_records(path, columns, rows)
        yield path


def _tables(summary: Summary) -> dict[str, tuple[Sequence[str], Sequence[Record]]]:
    """The columns and rows of each CSV file."""
    return {
        "leaderboard.csv": (LeaderboardRow.columns("model", "features"), summary.leaderboard),
        "correlation.csv": (Correlation.columns(), summary.correlation),
        "pca.csv": (list(summary.pca[0].model_dump()), summary.pca),
        "conditions.csv": (ConditionRow.columns("condition"), summary.conditions),
        "codecs.csv": (CodecRow.columns("codec", "condition"), summary.codecs),
        "scenes.csv": (SceneRow.columns("scene"), summary.scenes),
        "codec_matrix.csv": (MatrixCell.columns(), summary.codec_matrix),
        "audit.csv": (AuditRow.columns(), summary.audit),
    }


def _write_scores(path: Path, clips: pd.DataFrame) -> None:
    """As ASVspoof 5 takes them."""
    lines = [f"{key}\t{score:.6f}\n" for key, score in zip(clips["key"], clips["score"], strict=True)]
    write_text(path, "filename\tcm-score\n" + "".join(lines))
