"""Tables of text, set for a terminal or in LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sascf.storage.text import printable

_ROWS_ON_A_PAGE = 45
_LATEX_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's \\, these would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "–": "--",
        "−": "$-$",
    }
)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    name_columns: int = 1  # these come first, and the others hold numbers
    note: str = ""


def as_text(table: Table) -> str:
    lines = [[printable(cell) for cell in line] for line in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligners = [str.ljust if place < table.name_columns else str.rjust for place in range(len(widths))]
    aligned = (
        "  ".join(align(cell, width) for cell, width, align in zip(line, widths, aligners, strict=True)).rstrip()
        for line in lines
    )
    return "\n".join(filter(None, [printable(table.title), *aligned, printable(table.note)]))


def as_latex(table: Table) -> str:
    """It needs the package booktabs. A table too long for a page is continued in further ones."""
    parts = []
    for start in range(0, len(table.rows), _ROWS_ON_A_PAGE):
        title = f"{table.title}, continued" if start else table.title
        parts.append(_latex_float(replace(table, title=title, rows=table.rows[start : start + _ROWS_ON_A_PAGE])))
    return "\n\n".join(parts)


def _latex_float(table: Table) -> str:
    def line(names: Sequence[str], numbers: Sequence[str] = ()) -> str:
        cells = [*names, *(number.replace("-", "−") for number in numbers)]
        return "    " + " & ".join(map(latex_escaped, cells)) + r" \\"

    alignment = "l" * table.name_columns + "r" * (len(table.header) - table.name_columns)
    return "\n".join(
        [
            r"\begin{table*}",
            r"  \centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"  \caption{{{latex_escaped(f'{table.title}. {table.note}'.strip())}}}\smallskip",
            rf"  \begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            line(table.header),
            r"    \midrule",
            *(line(row[: table.name_columns], row[table.name_columns :]) for row in table.rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table*}",
        ]
    )


def latex_escaped(text: str) -> str:
    """Text that LaTeX prints as it is."""
    hyphens_apart = re.sub("-(?=-)", "-\0", printable(text))  # two in a row would become a dash
    return hyphens_apart.translate(_LATEX_ESCAPES).replace("\0", "{}")


def document(tables: Sequence[Table], notes: Sequence[str], form: str) -> str:
    """The tables and then the notes, as `text` or as `latex`, where the notes are comments."""
    if form == "latex":
        comments = (f"% {printable(note)}" for note in [r"Needs \usepackage{booktabs}.", *notes])
        return "\n\n".join([*map(as_latex, tables), "\n".join(comments)])
    return "\n\n".join([*map(as_text, tables), "\n".join(map(printable, notes))])
