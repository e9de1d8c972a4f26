"""Typed records that are stored as JSON files, or as the rows of a CSV file."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from sascf.errors import SascfError
from sascf.storage.files import read_json, write_json
from sascf.storage.tables import write_csv

_DECIMALS = 6


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def columns(cls, *first: str) -> tuple[str, ...]:
        """The names of the fields, with these in front."""
        return (*first, *(name for name in cls.model_fields if name not in first))

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_json(path))
        except ValueError as error:
            raise SascfError(
                f"{path} is damaged, or from a newer sascf. Delete it and run the workflow again, or upgrade sascf."
            ) from error


def write_records(path: Path, columns: Sequence[str], records: Iterable[Record]) -> None:
    """A CSV file with a row per record. Without records, it still has its header."""
    write_csv(path, columns, (cells_of(record, columns) for record in records))


def cells_of(record: Record, columns: Sequence[str]) -> list[object]:
    return [_rounded(getattr(record, name)) for name in columns]


def _rounded(value: object) -> object:
    return round(value, _DECIMALS) if isinstance(value, float) else value
