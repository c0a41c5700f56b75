"""The series on one of the lab's history pages."""

import json
import math
import re
from datetime import datetime

import msgspec

from perftriage.core.history.pages.javascript import ScriptError, read_array, read_object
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
