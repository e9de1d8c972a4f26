"""Writing a finished study's files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sascf.detectors.file import save_detector
from sascf.evaluation.audit import AuditRow
from sascf.evaluation.breakdown import CodecRow, ConditionRow, SceneRow, SnrRow
from sascf.evaluation.score_files import write_scores
from sascf.features.sets import STUDY
from sascf.storage.records import Record, write_records
from sascf.storage.tables import write_csv
from sascf.study import files
from sascf.study.attribution import Attribution
from sascf.study.conclusion import Conclusion
from sascf.study.structure import Correlation
from sascf.study.summary import HoldOutRow, LeaderboardRow, MatrixCell, Summary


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
            write_scores(path, conclusion.test_clips)
        elif name in files.ATTRIBUTION_FILES:
            _write_confusions(path, summary.attribution, files.ATTRIBUTION_FILES[name])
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
        "snr.csv": (SnrRow.columns("snr_db"), summary.snrs),
        "hold_out.csv": (HoldOutRow.columns("codec", "exposure", "model", "features", "best"), summary.hold_out),
        "codec_matrix.csv": (MatrixCell.columns(), summary.codec_matrix),
        "audit.csv": (AuditRow.columns(), summary.audit),
    }


def _write_confusions(path: Path, attribution: Iterable[Attribution], question: str) -> None:
    """A row for what clips are, and a column for what they were called."""
    matrix = next((each for each in attribution if each.question == question), None)
    if matrix is None:
        write_csv(path, ["actual"], [])
        return
    rows = ([kind, *counts] for kind, counts in zip(matrix.actual, matrix.counts, strict=True))
    write_csv(path, ["actual", *matrix.named], rows)
