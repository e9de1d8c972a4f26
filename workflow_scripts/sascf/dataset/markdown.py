"""Tables and code blocks for the card, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(
    r"""[\\`*<>\[\]|&$~]  # always special
      | (?<![^\W_])_      # an underscore at the start of a word
      | _(?![^\W_])       # or at its end""",
    re.VERBOSE,
)


class Markup(str):
    """A cell that is not escaped."""


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return escaped(f"{value:,}" if isinstance(value, int) else str(value))


def escaped(text: str) -> str:
    """On one line, since a line break would end a table's row."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def yaml_block(text: str) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}yaml\n{text}{fence}\n"
