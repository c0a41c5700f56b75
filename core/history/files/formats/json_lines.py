"""JSON Lines, or one JSON array, of objects with a table's columns as their keys."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from perftriage.core.history.files.collector import LARGEST_VALUE
from perftriage.core.history.files.columns import COLUMNS, Header, read_header
from perftriage.core.history.files.rows import Reject, Row, Rows, bare_lines_of
from perftriage.core.settings.history import DecimalMark

_WIDTH = len(COLUMNS)
_HEADER = Header({name: at for at, name in enumerate(COLUMNS)}, _WIDTH)
_VALUE = _HEADER.positions["value"]
_LONGEST_LINE = 1_000_000
_LOOK_AHEAD = 100_000
_COMMA_IN_NUMBER = re.compile(r",\d(?<=\d,\d)")

_Value = Annotated[float, msgspec.Meta(gt=-LARGEST_VALUE, lt=LARGEST_VALUE)]
_Records = Iterable[tuple[int, object]]


def is_record(candidate: object) -> bool:
    return isinstance(candidate, dict) and read_header(candidate).is_complete


def starts_with_records(text: str) -> bool:
    return not text[:_LOOK_AHEAD].lstrip().startswith("[") and bool(_first_record(text))


def line_rows(text: str) -> Rows:
    # A value in quotes could have a decimal comma. Most files need no look ahead to tell.
    decimal: DecimalMark | None = None if _COMMA_IN_NUMBER.search(text) else "point"
    return Rows(_HEADER, partial(_read_lines, text), decimal=decimal)


def array_rows(records: list[object]) -> Rows:
    """Entries are numbered as if each had a line of its own."""
    return Rows(_HEADER, lambda reject: _cells(enumerate(records, 1), reject))


def _first_record(text: str) -> dict[str, object]:
    records = _decoded(enumerate(bare_lines_of(text[:_LOOK_AHEAD]), 1), lambda line, reason: None)
    return next((each for _, each in records if isinstance(each, dict) and is_record(each)), {})


def _read_lines(text: str, reject: Reject) -> Iterator[tuple[int, Row]]:
    try:
        decode = _usual_decoder(_first_record(text))
    except ValueError:  # a key that no struct can have, such as one with a quote in it
        decode = _usual_decoder({})
    for number, line in enumerate(bare_lines_of(text), 1):
        try:
            row = astuple(decode(line)) if len(line) <= _LONGEST_LINE else None
        except (ValueError, RecursionError):
            row = None
        if row is None:
            yield from _cells(_decoded([(number, line)], reject), reject)
        else:
            yield number, row[:_WIDTH]


def _usual_decoder(first: dict[str, object]) -> Callable[[str], msgspec.Struct]:
    """Decodes a line into cells at once, if it has the first one's keys, texts and a number."""
    keys = dict(zip(COLUMNS, _keys_by_column(tuple(first)), strict=True))
    names = {column: key or column for column, key in keys.items()}
    others = {f"other{at}": key for at, key in enumerate(first) if key not in names.values()}
    fields: list[Any] = [
        (column, _Value) if column == "value" else (column, str) if key else (column, str, "")
        for column, key in keys.items()
    ]
    shape = msgspec.defstruct(
        "Line",
        [*fields, *((name, msgspec.Raw) for name in others)],
        rename=names | others,
        kw_only=True,
        forbid_unknown_fields=True,
    )
    return msgspec.json.Decoder(shape).decode


def _decoded(lines: Iterable[tuple[int, str]], reject: Reject) -> _Records:
    for number, line in lines:
        if len(line) > _LONGEST_LINE:
            reject(number, f"it is over {_LONGEST_LINE:,} characters. Put one result on a line.")
            continue
        try:
            yield number, msgspec.json.decode(line)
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
        row: list[Any] = [record.get(key, "") for key in _keys_by_column(tuple(record))]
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
