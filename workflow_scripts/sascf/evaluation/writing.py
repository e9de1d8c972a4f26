"""The files of a comparison. Their rates are fractions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sascf.evaluation.breakdown import CURVE_POINTS
from sascf.evaluation.comparison import Comparison
from sascf.evaluation.figures import Figures
from sascf.storage.ownership import Ledgers, atomic_in_ledger
from sascf.storage.records import cells_of
from sascf.storage.tables import csv_text

_METRICS, _DIFFERENCES, _LATEX, _DET = "metrics.csv", "differences.csv", "tables.tex", "det.pdf"
_CONDITIONS, _CODECS, _SCENES = "conditions.csv", "codecs.csv", "scenes.csv"  # as the workflow writes them
_MEASURES = Figures.columns()[2:]  # all but the two counts


def file_names(*, systems: int, follows_protocol: bool) -> list[str]:
    differences = [_DIFFERENCES] if systems > 1 else []
    breakdowns = [_CONDITIONS, _CODECS, _SCENES] if follows_protocol else []
    return [_METRICS, *differences, *breakdowns, _LATEX, _DET]


def write_comparison(comparison: Comparison, latex: str, out: Path) -> list[str]:
    """Returns the names of the files. Each is entered in the folder's ledger."""
    contents = {name: text.encode() for name, text in _csv_files(comparison)}
    contents |= {_LATEX: f"{latex}\n".encode(), _DET: _det(comparison)}
    for name, content in contents.items():
        with atomic_in_ledger(out / name) as partial:
            partial.write_bytes(content)
    if _DIFFERENCES not in contents and Ledgers().vouch_for(out / _DIFFERENCES):
        (out / _DIFFERENCES).unlink()  # of an earlier comparison, which the other files no longer describe
    return list(contents)


def _csv_files(comparison: Comparison) -> Iterator[tuple[str, str]]:
    yield _METRICS, _metrics(comparison)
    if len(comparison.systems) > 1:
        yield _DIFFERENCES, _differences(comparison)
    if breakdowns := comparison.breakdowns:
        yield _CONDITIONS, _breakdown({name: own.by_condition() for name, own in breakdowns.items()}, "condition")
        yield _CODECS, _breakdown({name: own.by_codec() for name, own in breakdowns.items()}, "codec", "condition")
        yield _SCENES, _breakdown({name: own.by_scene() for name, own in breakdowns.items()}, "scene")


def _metrics(comparison: Comparison) -> str:
    rows = (
        [result.group, *cells_of(figures, Figures.columns()), result.column, system]
        for result in comparison.results
        for system, figures in result.figures.items()
    )
    return csv_text(["group", "genuine", "fake", *_MEASURES, "by", "system"], rows)


def _differences(comparison: Comparison) -> str:
    rows = (
        [result.group, *systems, *cells_of(difference, _MEASURES), result.column]
        for result in comparison.results
        for systems, difference in result.differences.items()
    )
    return csv_text(["group", "system", "minus", *_MEASURES, "by"], rows)


def _breakdown(rows_by_system: Mapping[str, Sequence[Figures]], *groups: str) -> str:
    """Only with several systems is there a last column for their names."""
    columns, several = Figures.columns(*groups), len(rows_by_system) > 1
    rows = (cells_of(row, columns) + [system] * several for system, own in rows_by_system.items() for row in own)
    return csv_text([*columns, *["system"] * several], rows)


def _det(comparison: Comparison) -> bytes:
    from sascf.evaluation.drawing import Rates, draw_det, rendered  # matplotlib is slow to import

    curves = {}
    for name, curve in comparison.curves():
        points = curve.thinned(CURVE_POINTS)
        curves[name] = Rates(curve.false_alarms[points], curve.misses[points])
    return rendered(draw_det(curves), "pdf")
