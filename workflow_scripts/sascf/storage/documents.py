"""Dataclasses and named tuples as JSON files. Equal values give equal text, so a checksum shows a change."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sascf.errors import SascfError


def document_text(value: object) -> str:
    return json.dumps(value, default=vars, ensure_ascii=False) + "\n"


def parse_document[Value](text: str | bytes, kind: type[Value]) -> Value:
    return _adapter(kind).validate_json(text)  # type: ignore[arg-type]


def read_document[Value](path: Path, kind: type[Value]) -> Value:
    try:
        return parse_document(path.read_bytes(), kind)
    except ValidationError as error:
        raise SascfError(f"{path} is damaged. Delete it, and run the workflow again.") from error


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
