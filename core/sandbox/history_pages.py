"""The lab's history pages, written from a series: their addresses and their HTML."""

import html
import json
from collections.abc import Iterable
from functools import lru_cache
from statistics import fmean
from urllib.parse import quote

from perftriage.core.clock import format_iso
from perftriage.core.intake.names import page_name
from perftriage.core.intake.rows import DEFAULT_COUNTER
from perftriage.core.model.filing import Config
from perftriage.core.model.series import Series

_COUNTER = 12_406_118_273_550_941_127  # a 64-bit hash, too long for a float
_AVERAGED_POINTS = 5


def page_url(origin: str, config: Config, test: str, counter: str = "") -> str:
    options = [f"{name}={value}" for name, value in sorted(config.options) if value != "tiered"]
    suffix = [] if options == ["RunKind=micro"] else options
    folder = "_".join(["main", config.arch, config.os, *suffix])
    path = "/".join(filter(None, [folder, config.queue, page_name(test)]))
    page = f"{origin}/reports/allTestHistory/refs/heads/{quote(path, safe='/()=,')}.html"
    return f"{page}?counter={quote(counter or DEFAULT_COUNTER)}"


def write_page(series: Series, test: str = "") -> str:
    """The current layout, in which a table names the default counter."""
    row = {"defaultCounter": {"counterId": _COUNTER}}
    table = json.dumps({"Regressions": [], "Improvements": [], "Unchanged": [row]})
    return _document(test, f"const tableData = {table};\n{_traces(series, test)}")


def _traces(series: Series, test: str) -> str:
    """Another counter comes first, and a moving average follows the test's trace."""
    dates, values = _dates(series.dates, ", "), series.values
    ends = range(1, len(values) + 1)
    averages = (fmean(values[max(end - _AVERAGED_POINTS, 0) : end]) for end in ends)
    name = json.dumps(test).replace("<", "\\u003c")
    return f"""var trendData = {{}};
trendData[{_COUNTER - 1}] = [{{ "x": [{dates}], "y": [{", ".join("0" for _ in values)}] }}];
trendData[{_COUNTER}] = [
  {{ "x": [{dates}],
    "y": [{", ".join(map(repr, values))}],
    "gitHash": {{ "runtime": [{_quoted(series.commits, ", ")}] }},
    "name": {name},
    "marker": {{ "color": colorOf({_COUNTER}) }},
    "error_y": {{ "type": 'data', "array": [{", ".join("null" for _ in values)}] }},
    "perfRepoHash": [{_quoted(series.harness_commits, ", ")}] }},
  {{ "x": [{dates}], "y": [{", ".join(f"{a:.6g}" for a in averages)}], "name": 'Moving average' }}
];"""


def _quoted(items: Iterable[str], separator: str) -> str:
    return separator.join(f"'{item}'" for item in items)


@lru_cache(maxsize=1)  # a lab's pages mostly have the same dates
def _dates(dates: tuple[float, ...], separator: str) -> str:
    return _quoted((format_iso(date)[:-1].replace("T", " ") for date in dates), separator)


def _document(title: str, script: str) -> str:
    return (
        f"<!DOCTYPE html>\n<html><head><title>{html.escape(title)}</title></head>\n"
        f'<body><div id="trend"></div>\n<script>\n{script}\n</script></body></html>\n'
    )
