"""Finding each cell of an uncompressed Parquet column in its file, so that one clip can be read alone.

pyarrow decodes at least a page, and often a row group of 100 clips. But a plain page is only a header, the levels that
mark nulls, and then each value after its length. The header is a struct in Thrift's compact protocol.
"""

import io
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_LONGEST_HEADER_BYTES = 1 << 14  # it may hold two values of 4 KB, as statistics
_LENGTH_BYTES = 4
_PAGE_SIZE, _DATA_PAGE_V1, _DATA_PAGE_V2 = 3, 5, 8  # the fields of a page's header
_VALUE_COUNT = 1  # a field of either data page
_V1_ENCODING, _V1_LEVEL_ENCODING = 2, 3
_V2_NULL_COUNT, _V2_ENCODING, _V2_LEVEL_BYTES = 2, 4, 5
_PLAIN, _RUN_LENGTH = 0, 3  # encodings
_BOOLEANS, _INTEGERS, _BINARY, _STRUCT = (1, 2), (4, 5, 6), 8, 12  # Thrift's types


def find_cells(file: IO[bytes], start_byte: int, rows: int, *, nullable: bool) -> NDArray[np.int64] | None:
    """`[rows, 2]`: where each value of the column chunk at `start_byte` begins and ends.

    None if the chunk is stored in any other way, or holds a null, or is damaged.
    """
    cells: list[tuple[int, int]] = []
    position = start_byte
    while len(cells) < rows:
        try:
            position, page_end, values = _plain_page(file, position, nullable)
        except ValueError, LookupError, TypeError, OverflowError, RecursionError:
            return None
        for _ in range(min(values, rows)):
            if position >= page_end:
                return None
            start, position = _sized_span(file, position)
            cells.append((start, position))
        if position != page_end:
            return None
    return np.array(cells, np.int64) if len(cells) == rows else None


def _plain_page(file: IO[bytes], position: int, nullable: bool) -> tuple[int, int, int]:
    """Where the values of the page at `position` begin and end, and their count. Raises if they are not plain."""
    file.seek(position)
    head = io.BytesIO(file.read(_LONGEST_HEADER_BYTES))
    header = _read_struct(head)
    body = position + head.tell()
    if page := header.get(_DATA_PAGE_V2):
        is_plain = (page[_V2_ENCODING], page[_V2_NULL_COUNT]) == (_PLAIN, 0)
        start = body + page[_V2_LEVEL_BYTES]
    else:
        page = header[_DATA_PAGE_V1]
        is_plain = (page[_V1_ENCODING], page[_V1_LEVEL_ENCODING]) == (_PLAIN, _RUN_LENGTH)
        start = _sized_span(file, body)[1] if nullable else body
    if not is_plain or page[_VALUE_COUNT] < 1 or start < body:
        raise ValueError("The page does not hold plain values.")
    return start, body + header[_PAGE_SIZE], page[_VALUE_COUNT]


def _sized_span(file: IO[bytes], position: int) -> tuple[int, int]:
    """The start and end of the bytes whose length stands at `position`."""
    file.seek(position)
    start = position + _LENGTH_BYTES
    return start, start + int.from_bytes(file.read(_LENGTH_BYTES), "little")


def _read_struct(stream: IO[bytes]) -> dict[int, Any]:
    """Its integers and inner structs, by field number."""
    fields: dict[int, Any] = {}
    number = 0
    while tag := stream.read(1)[0]:
        step, kind = divmod(tag, 16)
        number = number + step if step else _read_signed(stream)
        if kind in _INTEGERS:
            fields[number] = _read_signed(stream)
        elif kind == _STRUCT:
            fields[number] = _read_struct(stream)
        elif kind == _BINARY:
            stream.read(_read_varint(stream))
        elif kind not in _BOOLEANS:
            raise ValueError("No page header has a field of this type.")
    return fields


def _read_signed(stream: IO[bytes]) -> int:
    """Zigzag coding: 0, -1, 1, -2 are stored as 0, 1, 2, 3."""
    half, is_negative = divmod(_read_varint(stream), 2)
    return -half - 1 if is_negative else half


def _read_varint(stream: IO[bytes]) -> int:
    """Seven bits a byte, the lowest first. The eighth says that more follow."""
    value, shift, more = 0, 0, 1
    while more:
        more, bits = divmod(stream.read(1)[0], 128)
        value += bits << shift
        shift += 7
    return value
