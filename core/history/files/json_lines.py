"""JSON Lines, or one JSON array, of objects with a table's columns as their keys."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from perftriage.core.history.files.collecting import LARGEST_VALUE
from perftriage.core.history.files.columns import COLUMNS, Header, read_header
from perftriage.core.history.files.rows import Reject, Row, Rows, lines_of
from perftriage.core.settings.history import DecimalMark

_HEADER = Header({name: at for at, name in enumerate(COLUMNS)}, len(COLUMNS))
_VALUE = _HEADER.positions["value"]
_LONGEST_LINE = 1_000_000
_LOOK_AHEAD = 100_000
_COMMA_IN_NUMBER = re.compile(r",\d(?<=\d,\d)")

_Records = Iterable[tuple[int, object]]


def is_record(candidate: object) -> bool:
    return isinstance(candidate, dict) and read_header(candidate).is_complete


def starts_with_records(text: str) -> bool:
    records = _decoded(text[:_LOOK_AHEAD], lambda line, reason: None)
    return not text[:_LOOK_AHEAD].lstrip().startswith("[") and any(
        is_record(record) for _, record in records
    )


def line_rows(text: str) -> Rows:
    # A value in quotes could have a decimal comma. Most files need no look ahead to tell.
    decimal: DecimalMark | None = None if _COMMA_IN_NUMBER.search(text) else "point"
    return Rows(_HEADER, lambda reject: _cells(_decoded(text, reject), reject), decimal=decimal)


def array_rows(records: list[object]) -> Rows:
    """Entries are numbered as if each had a line of its own."""
    return Rows(_HEADER, lambda reject: _cells(enumerate(records, 1), reject))


def _decoded(text: str, reject: Reject) -> _Records:
    decode = msgspec.json.Decoder().decode
    for number, line in enumerate(lines_of(text), 1):
        if len(line) > _LONGEST_LINE:
            reject(number, f"it is over {_LONGEST_LINE:,} characters. Put one result on a line.")
            continue
        try:
            yield number, decode(line)
        except RecursionError:
            reject(number, "it is nested too deeply. Write one flat object on a line.")
        except ValueError:
            if line.strip() and not line.lstrip().startswith(("#", "//")):
                reject(number, "it is not valid JSON. Write one object on a line, without NaN.")


@lru_cache(maxsize=64)
def _keys_by_column(keys: tuple[str, ...]) -> list[str | None]:
    positions = read_header(keys).positions
    return [keys[positions[name]] if name in positions else None for name in COLUMNS]


def _cells(records: _Records, reject: Reject) -> Iterator[tuple[int, Row]]:
    for number, record in records:
        if not isinstance(record, dict) or not record:
            reject(number, "it is not an object with a test and a value.")
            continue
        row: Row = [record.get(key, "") for key in _keys_by_column(tuple(record))]
        value = row[_VALUE]
        row[_VALUE] = ""
        row = [cell if type(cell) is str else _as_text(cell) for cell in row]
        is_number = type(value) in (int, float) and abs(value) < LARGEST_VALUE
        row[_VALUE] = value if is_number else _as_text(value)
        yield number, row


def _as_text(cell: Any) -> str:
    if isinstance(cell, dict):
        return " ".join(f"{name}={value}" for name, value in sorted(cell.items()))
    return "" if cell is None else str(cell)
