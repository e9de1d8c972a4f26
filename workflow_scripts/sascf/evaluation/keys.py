"""Finding the clip that a score file names, by its key or by a path to its audio."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

AMBIGUOUS = -1  # in place of a position, for a name that fits several clips
_EXTENSION = re.compile(r"\.([a-z][a-z0-9]{1,3}|3gp)$")  # not the decimals of a number


class Keys:
    """The clips of a table with `key` and perhaps `path`.

    Other people's code names a file from another folder, or without its folder or extension. So a name fits if it
    ends in a clip's key or path, or if only one of those ends in it. Extension and letter case count only if they must.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self.example = str(rows["key"].iloc[0])

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, name: str) -> int | None:
        """The position of the clip."""
        if (position := self._exact.get(name)) is not None:
            return position
        path = _tidied(name)
        loose = _loosened(path)
        for ending, loose_ending in zip(_endings(path), _endings(loose), strict=True):
            if (position := self._exact.get(ending)) is not None:
                return position
            if (position := self._loose.get(loose_ending)) is not None:
                return self._tidy.get(ending, position) if position == AMBIGUOUS else position
        return self._by_ending.get(loose)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self._rows["key"].tolist(), range(len(self)), strict=True))

    @cached_property
    def _tidy(self) -> dict[str, int]:
        return _index(self._tidy_names())

    @cached_property
    def _loose(self) -> dict[str, int]:
        return _index((_loosened(name), position) for name, position in self._tidy_names())

    @cached_property
    def _by_ending(self) -> dict[str, int]:
        nested = ((name, position) for name, position in self._loose.items() if "/" in name)
        return _index((ending, position) for name, position in nested for ending in _endings(name))

    def _tidy_names(self) -> Iterator[tuple[str, int]]:
        for column in self._rows.columns.intersection(["key", "path"]):
            for position, name in enumerate(self._rows[column].tolist()):
                if isinstance(name, str):
                    yield _tidied(name), position


def _index(names: Iterable[tuple[str, int]]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for name, position in names:
        if positions.setdefault(name, position) != position:
            positions[name] = AMBIGUOUS
    return positions


def _tidied(path: str) -> str:
    return "/".join(part for part in path.strip().replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _loosened(path: str) -> str:
    return _EXTENSION.sub("", path.lower())


def _endings(path: str) -> Iterator[str]:
    """`a/b/c`, `b/c` and `c`."""
    yield path
    while "/" in path:
        path = path.partition("/")[2]
        yield path
