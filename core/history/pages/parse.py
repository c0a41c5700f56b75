"""The series on one of the lab's history pages, whose JavaScript is read and never run."""

import json
import math
import re
from datetime import datetime

import msgspec

from perftriage.core.model.series import Failure, History, NoHistory, Series
from perftriage.core.units import NANOSECONDS

SOURCE = "lab page"
_DEFAULT_COUNTER = re.compile(r"defaultCounter\s*+=\s*+new\s++CounterEntry\(\s*+([0-9]{1,20})\b")
_TABLE = re.compile(r"\b(?:const|let|var)\s++tableData\s*+=\s*+(?=\{)")
_FLAT_HASHES = re.compile(r"""gitHashruntime["']?\s*+:\s*+(?=\[)""")
_FIRST = {key: re.compile(rf""""{key}"\s*+:\s*+(?=\[)""") for key in ("x", "y", "perfRepoHash")}
_HEX = re.compile(r"[0-9a-f]*+")
_NO_VALUE = frozenset(("null", "undefined"))
_EPOCH = datetime(1970, 1, 1)
_LAST_DATE = (datetime(3000, 1, 1) - _EPOCH).total_seconds()
_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`(?:[^`\\]++|\\.)*+`"""
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_KEY = re.compile(rf"{_GAP}({_STRING}|[\w$]++){_GAP}:{_GAP}", re.DOTALL)
_TO_COMMA = re.compile(rf"""(?:[^][(){{}}'"`/,]++|{_STRING}|{_COMMENT}|/)*+""", re.DOTALL)
_TO_BRACKET = re.compile(rf"""(?:[^][(){{}}'"`/]++|{_STRING}|{_COMMENT}|/)*+""", re.DOTALL)
_ITEM = re.compile(rf"{_GAP}({_STRING}|[\w.+-]++){_GAP}(?:,|\Z)", re.DOTALL)
_REST = re.compile(_GAP)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_DEEPEST = 100


class _Counter(msgspec.Struct, rename="camel"):
    counter_id: int


class _Row(msgspec.Struct, rename="camel"):
    default_counter: _Counter


class _Table(msgspec.Struct, rename="pascal"):
    regressions: tuple[_Row, ...] = ()
    improvements: tuple[_Row, ...] = ()
    unchanged: tuple[_Row, ...] = ()


def parse_page(page: str) -> History:
    """The default counter's series, oldest first; or why the page was not understood."""
    try:
        columns = {key: read_array(page, start) for key, start in _find_columns(page).items()}
        return _series(columns)
    except ScriptError as error:
        return not_understood(str(error))


def not_understood(why: str) -> NoHistory:
    return NoHistory(f"The history page was not understood: {why}.", failure=Failure.NOT_UNDERSTOOD)


def _default_counter(page: str) -> tuple[str, int] | None:
    """The counter's id and where the page names it: in a statement (legacy) or in its table."""
    if statement := _DEFAULT_COUNTER.search(page):
        return statement[1], statement.end()
    if not (assignment := _TABLE.search(page)):
        return None
    try:
        literal, end = json.JSONDecoder().raw_decode(page, assignment.end())
        table = msgspec.convert(literal, _Table)
    except (ValueError, RecursionError) as error:
        raise ScriptError("its table of counters is not in a known layout") from error
    rows = (*table.regressions, *table.improvements, *table.unchanged)
    ids = {row.default_counter.counter_id for row in rows}
    if len(ids) != 1:
        raise ScriptError(f"its table names {len(ids)} default counters, not one")
    return str(ids.pop()), end


def _find_columns(page: str) -> dict[str, int]:
    counter = _default_counter(page) if "trendData[" in page else None
    if counter is None:
        return _older_columns(page)
    counter_id, named_at = counter
    opening = re.compile(rf"trendData\[\s*+{counter_id}\s*+\]\s*+=\s*+\[\s*+(?=\{{)")
    trace = opening.search(page, named_at) or opening.search(page)
    if trace is None:
        raise ScriptError("it holds no data for its default counter")
    starts = read_object(page, trace.end())
    if "gitHash" in starts and page[starts["gitHash"]] == "{":
        repositories = read_object(page, starts["gitHash"])
        if "runtime" in repositories:
            starts["gitHashruntime"] = repositories["runtime"]
    wanted = ("x", "y", "gitHashruntime", "perfRepoHash")
    return {key: starts[key] for key in wanted if key in starts}


def _older_columns(page: str) -> dict[str, int]:
    """Older pages name no default counter: the first trace is the test's."""
    hashes = _FLAT_HASHES.search(page)
    if hashes is None:
        raise ScriptError("it holds no chart data in a known layout")
    found = {key: pattern.search(page) for key, pattern in _FIRST.items()}
    return {key: match.end() for key, match in found.items() if match} | {
        "gitHashruntime": hashes.end()
    }


def _series(columns: dict[str, list[str]]) -> History:
    if "x" not in columns or "y" not in columns:
        raise ScriptError("its chart has no dates or no values")
    if not columns["x"] and not columns["y"]:
        return NoHistory(
            "The history page holds no points.", failure=Failure.REFUSED, brief="no points"
        )
    columns = {key: items for key, items in columns.items() if items or key in ("x", "y")}
    if len({len(items) for items in columns.values()}) > 1:
        raise ScriptError("its columns differ in length")
    values, dates = _values(columns["y"]), _dates(columns["x"])
    measured = (index for index, value in enumerate(values) if math.isfinite(value))
    order = sorted(measured, key=dates.__getitem__)
    if not order:
        raise ScriptError("none of its values is a number")
    if not 0 <= dates[order[0]] <= dates[order[-1]] < _LAST_DATE:
        raise ScriptError("its dates are not of our time")
    commits, harness = (_hashes(columns.get(key, [])) for key in ("gitHashruntime", "perfRepoHash"))
    return Series(
        tuple(map(values.__getitem__, order)),
        NANOSECONDS,
        tuple(map(dates.__getitem__, order)),
        tuple(map(commits.__getitem__, order)) if commits else (),
        tuple(map(harness.__getitem__, order)) if harness else (),
        source=SOURCE,
    )


def _values(items: list[str]) -> list[float]:
    try:
        return [math.nan if item.strip() in _NO_VALUE else float(item) for item in items]
    except ValueError as error:
        raise ScriptError("one of its values is not a number") from error


def _dates(items: list[str]) -> list[float]:
    try:
        return [
            moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
            for moment in map(datetime.fromisoformat, items)
        ]
    except ValueError as error:
        raise ScriptError("one of its dates is not year-month-day") from error


def _hashes(items: list[str]) -> list[str]:
    """These reach git's command line, so whatever is no hash becomes "", an unknown commit."""
    if _HEX.fullmatch("".join(items)):
        return items
    return [item if _HEX.fullmatch(item) else "" for item in map(str.lower, items)]


class ScriptError(Exception):
    """Says, as a clause, what about the script was not understood."""


def read_object(script: str, start: int) -> dict[str, int]:
    """Where each value begins in the object that opens at `start`. Values may be any code."""
    starts: dict[str, int] = {}
    position = start
    while script[position] != "}":
        position += 1
        if key := _KEY.match(script, position):
            position = key.end()
            starts.setdefault(_unquoted(key[1]), position)
        position = _end_of_value(script, position)
        if script[position] not in ",}":
            raise ScriptError("its brackets do not match")
    return starts


def _end_of_value(script: str, position: int) -> int:
    depth = 0
    while True:
        position = _skip(_TO_BRACKET if depth else _TO_COMMA, script, position)
        mark = script[position : position + 1]
        if mark in ("", "'", '"', "`"):
            raise ScriptError("its data is cut short")
        if mark not in "[({" and depth == 0:
            return position
        depth += 1 if mark in "[({" else -1
        if depth > _DEEPEST:
            raise ScriptError(f"it is nested more than {_DEEPEST} deep")
        position += 1


def _skip(pattern: re.Pattern[str], script: str, position: int) -> int:
    match = pattern.match(script, position)
    return match.end() if match else position


def read_array(script: str, start: int) -> list[str]:
    """The items of a flat array of literals, with strings unquoted."""
    if not script.startswith("[", start):
        raise ScriptError("a column is not an array")
    end = script.find("]", start)
    if end > 0 and (items := _plain_items(script[start + 1 : end])) is not None:
        return items
    end = _skip(_TO_BRACKET, script, start + 1)
    if not script.startswith("]", end):
        raise ScriptError("a column is cut short, or holds more than plain values")
    items, position = [], start + 1
    while item := _ITEM.match(script, position, end):
        items.append(_unquoted(item[1]))
        position = item.end()
    if _skip(_REST, script, position) < end:
        raise ScriptError("a column holds more than plain values")
    return items


def _plain_items(text: str) -> list[str] | None:
    """A fast path for the usual array: numbers, or simple strings in one kind of quote."""
    text = text.strip().removesuffix(",")
    if not text or any(mark in text for mark in "\\/`[("):
        return None
    quote, other = ('"', "'") if text[0] == '"' else ("'", '"')
    if other in text:
        return None
    if quote not in text:
        return text.split(",")
    parts = text.split(quote)
    separators = {part.strip() for part in set(parts[2:-1:2])}
    regular = len(parts) % 2 and separators <= {","} and not (parts[0] + parts[-1]).strip()
    return parts[1::2] if regular else None


def _unquoted(literal: str) -> str:
    if literal[0] not in "'\"`":
        return literal
    return _ESCAPE.sub(lambda m: m[3] or chr(int(m[1] or m[2], 16)), literal[1:-1])
