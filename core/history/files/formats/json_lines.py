"""JSON Lines, or one JSON array, of objects with a table's columns as their keys."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from perftriage.core.history.files.collector import LARGEST_VALUE, Collector
from perftriage.core.history.files.result_format import (
    ResultFormat,
    ResultText,
    has_key,
)
from perftriage.core.history.files.rows import (
    COLUMNS,
    Header,
    Reject,
    Row,
    Rows,
    collect_rows,
    lines_of,
    read_header,
)
from perftriage.core.model.scan import DecimalMark

_SUFFIXES = (".jsonl", ".ndjson")
_POSITIONS = {name: at for at, name in enumerate(COLUMNS)}
_VALUE = _POSITIONS["value"]
_LONGEST_LINE = 1_000_000
_LOOK_AHEAD = 100_000
_FIRST_RECORDS = 1000
_COMMA_IN_NUMBER = re.compile(r",\d(?<=\d,\d)")

_Records = Iterable[tuple[int, object]]


def _is_record(candidate: object) -> bool:
    return isinstance(candidate, dict) and read_header(candidate).is_complete


def _read_lines(source: ResultText, into: Collector) -> bool:
    text, head = source.text, source.text[:_LOOK_AHEAD]
    decoded = [each for _, each in _decoded(head, lambda line, reason: None)]
    has_records = any(map(_is_record, decoded))
    # Sound lines without a test and a value are some other tool's.
    is_named = source.file.path.suffix.lower() in _SUFFIXES and not decoded
    if head.lstrip().startswith("[") or not (is_named or has_records):
        return False
    # A value in quotes could have a decimal comma. Most files need no look ahead to tell.
    decimal: DecimalMark | None = None if _COMMA_IN_NUMBER.search(text) else "point"
    header, others = _header(decoded, source.options.fields)
    rows = Rows(
        header, lambda reject: _cells(_decoded(text, reject), others, reject), decimal=decimal
    )
    collect_rows(rows, source, into)
    return True


def _read_array(source: ResultText, into: Collector) -> bool:
    """Read an array, whose entries are numbered as if each had a line of its own."""
    records = source.document
    if not isinstance(records, list) or not any(map(_is_record, records[:10])):
        return False
    header, others = _header(records[:_FIRST_RECORDS], source.options.fields)
    rows = Rows(header, lambda reject: _cells(enumerate(records, 1), others, reject))
    collect_rows(rows, source, into)
    return True


def _header(records: Iterable[object], fields: tuple[str, ...]) -> tuple[Header, tuple[str, ...]]:
    """The header of every row, and the unknown keys that follow the known ones in it."""
    keys = list({key: None for each in records if isinstance(each, dict) for key in each})
    found = read_header(keys, fields).others
    others = tuple((name, at) for at, (name, _) in enumerate(found, len(COLUMNS)))
    header = Header(_POSITIONS, len(COLUMNS) + len(others), others=others)
    return header, tuple(keys[at] for _, at in found)


def _decoded(text: str, reject: Reject) -> _Records:
    for number, line in enumerate(lines_of(text), 1):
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
def _keys_by_column(keys: tuple[str, ...], others: tuple[str, ...]) -> list[str | None]:
    positions = read_header(keys).positions
    return [*(keys[positions[name]] if name in positions else None for name in COLUMNS), *others]


def _cells(records: _Records, others: tuple[str, ...], reject: Reject) -> Iterator[tuple[int, Row]]:
    for number, record in records:
        if not isinstance(record, dict) or not record:
            reject(number, "it is not an object with a test and a value.")
            continue
        row: list[Any] = [record.get(key, "") for key in _keys_by_column(tuple(record), others)]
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


FORMAT = ResultFormat("JSON Lines", _SUFFIXES, lambda head: has_key(head, "value"), _read_lines)
ARRAY_FORMAT = ResultFormat("JSON array", (".json",), FORMAT.shows_in, _read_array)
