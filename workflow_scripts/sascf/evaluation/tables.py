"""The tables that people read of a comparison."""

from collections.abc import Sequence

from sascf.evaluation.breakdown import CodecRow
from sascf.evaluation.comparison import Comparison, Result
from sascf.evaluation.figures import FIGURES, Figures
from sascf.evaluation.formatting import ABSENT, figure_text, heading
from sascf.evaluation.groups import natural_order
from sascf.evaluation.typesetting import Table

_COUNTS = ("genuine", "fake")
_ONE_CLASS = "* The share of clips that are misjudged at the threshold: with one class, there is no EER."


def tables_of(comparison: Comparison) -> list[Table]:
    codec_rows = {system: own.by_codec(intervals=False) for system, own in comparison.breakdowns.items()}
    divided = {column: results for column, results in comparison.by_column.items() if results}
    if len(comparison.systems) == 1:
        tables = [_all_figures(f"By {column}", column, [comparison.pooled, *own]) for column, own in divided.items()]
        tables = tables or [_all_figures("All clips", "group", [comparison.pooled])]
        return tables + [codec_table(rows) for rows in codec_rows.values() if _is_two_way(rows)]
    tables = [_systems(comparison.pooled), _differences(comparison.pooled)]
    for column, results in divided.items():
        tables += [_side_by_side(column, results), _differences_from_first(column, results)]
    return tables + [codec_table(rows, system) for system, rows in codec_rows.items() if _is_two_way(rows)]


def codec_table(rows: Sequence[CodecRow], system: str | None = None) -> Table:
    """A row per codec and a column per condition."""
    cells = {(row.codec, row.condition): _headline(row, interval=False) for row in rows}
    codecs = sorted({row.codec for row in rows}, key=natural_order)
    conditions = list(dict.fromkeys(row.condition for row in rows))
    return Table(
        title=f"EER in per cent by codec and condition{f': {system}' if system else ''}",
        header=["codec", *conditions],
        rows=[[codec, *(cells.get((codec, condition), ABSENT) for condition in conditions)] for codec in codecs],
        note=_ONE_CLASS if any(row.eer is None for row in rows) else "",
    )


def _is_two_way(rows: Sequence[CodecRow]) -> bool:
    """The pool and one condition would only repeat the table by codec."""
    return len({row.condition for row in rows}) > 2


def _all_figures(title: str, column: str, results: Sequence[Result]) -> Table:
    """Of a single system."""
    rows = [[result.group, *_counts(result), *_figures(*result.figures.values())] for result in results]
    return Table(title, [column, *_COUNTS, *map(heading, FIGURES)], rows, note=_borrowing(results))


def _systems(pooled: Result) -> Table:
    rows = [[system, *_counts(pooled), *_figures(figures)] for system, figures in pooled.figures.items()]
    return Table("Pooled", ["system", *_COUNTS, *map(heading, FIGURES)], rows)


def _differences(pooled: Result) -> Table:
    shown = [name for name in FIGURES if any(getattr(each, name) is not None for each in pooled.figures.values())][:2]
    rows = [
        [*pair, *(figure_text(difference, name, interval=True, signed=True) for name in shown)]
        for pair, difference in pooled.differences.items()
    ]
    header = ["system", "minus", *map(heading, shown)]
    note = "Below 0, the first is better. The data show a difference only if its interval leaves out 0."
    return Table("Pooled differences, with paired intervals", header, rows, name_columns=2, note=note)


def _side_by_side(column: str, results: Sequence[Result]) -> Table:
    rows = [[result.group, *_counts(result), *map(_headline, result.figures.values())] for result in results]
    note = f"{_borrowing(results)} {_one_class(results)}".strip()
    return Table(f"EER in per cent by {column}", [column, *_COUNTS, *results[0].figures], rows, note=note)


def _differences_from_first(column: str, results: Sequence[Result]) -> Table:
    first, *others = results[0].figures
    rows = [
        [result.group, *(_headline(result.differences[other, first], signed=True) for other in others)]
        for result in results
    ]
    title = f"EER minus that of {first} by {column}, in points, with paired intervals"
    return Table(title, [column, *others], rows, note=_one_class(results))


def _counts(result: Result) -> list[str]:
    figures = next(iter(result.figures.values()))
    return [f"{figures.genuine:,}", f"{figures.spoof:,}"]


def _figures(figures: Figures) -> list[str]:
    return [figure_text(figures, name, interval=name == "eer") for name in FIGURES]


def _headline(figures: Figures, *, interval: bool = True, signed: bool = False) -> str:
    """The EER, or else the one rate that there is, marked."""
    name = next(name for name in FIGURES if getattr(figures, name) is not None)
    return ("" if name == "eer" else "*") + figure_text(figures, name, interval=interval, signed=signed)


def _one_class(results: Sequence[Result]) -> str:
    return _ONE_CLASS if any(each.eer is None for result in results for each in result.figures.values()) else ""


def _borrowing(results: Sequence[Result]) -> str:
    borrows = any(result.borrows_genuine for result in results)
    return "A group that has only fakes is set against all genuine clips." if borrows else ""
