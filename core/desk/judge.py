"""Judging raw series from a JSON Lines file, for `perftriage judge`."""

import gzip
import json
import math
import sys
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import msgspec
from msgspec import Struct

from perftriage.core.analysis.raw_series import RawJudgement, judge_values
from perftriage.core.errors import InputError
from perftriage.core.text import MEGABYTE, decode_saved, read_at_most

STANDARD_INPUT = "-"
_LIMIT_MEGABYTES = 512
_GZIP_MARK = b"\x1f\x8b"
_SHAPE = 'Write it like {"id": "a", "values": [10.2, 10.1, 12.6], "alert_index": 2}.'


class _Row(Struct, frozen=True):
    values: list[float | None]
    id: str | int | float | None = None
    alert_index: int | None = None
    higher_is_better: bool | None = None


class JudgedRow(Struct, frozen=True):
    id: str | int | float  # the line's number, where it has none
    judgement: RawJudgement


class BadLine(Struct, frozen=True):
    number: int
    problem: str


def judge_file(name: str, risk: float) -> Iterator[JudgedRow | BadLine]:
    """One result for each line that is not blank, in order."""
    for number, line in enumerate(_read(name).split("\n"), 1):
        if line.strip():
            yield _judge_line(number, line, risk)


def _judge_line(number: int, line: str, risk: float) -> JudgedRow | BadLine:
    try:
        # Python writes a missing value as NaN, which is not JSON.
        written = json.loads(line, parse_constant=lambda _: None)
        row = msgspec.convert(written, _Row)
    except json.JSONDecodeError as error:
        return BadLine(number, f"this is not JSON, from column {error.colno}. {_SHAPE}")
    except (ValueError, RecursionError) as error:
        return BadLine(number, f"{error}. {_SHAPE}")
    if math.inf in row.values or -math.inf in row.values:
        return BadLine(number, f"a value is out of range. {_SHAPE}")
    if row.alert_index is not None and not 0 <= row.alert_index < len(row.values):
        return BadLine(
            number,
            f"alert_index {row.alert_index} is not among the {len(row.values)} values. "
            "Indices start at 0.",
        )
    judgement = judge_values(row.values, row.alert_index, bool(row.higher_is_better), risk)
    return JudgedRow(number if row.id is None else row.id, judgement)


def _read(name: str) -> str:
    limit = _LIMIT_MEGABYTES * MEGABYTE
    try:
        if name == STANDARD_INPUT:
            data = read_at_most(sys.stdin.buffer, limit + 1)
        else:
            with Path(name).open("rb") as file:
                data = read_at_most(file, limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    if data.startswith(_GZIP_MARK) and len(data) <= limit:
        try:
            data = read_at_most(gzip.GzipFile(fileobj=BytesIO(data)), limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot unpack {name}: {error}. Copy it again.") from error
    if len(data) > limit:
        raise InputError(f"{name} is over the limit of {_LIMIT_MEGABYTES} MB. Split it.")
    return decode_saved(data, name)
