"""Google Benchmark's JSON and its console table. The value is the real time."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.documents import date_of, first_has, shaped
from perftriage.core.history.files.result_format import json_format
from perftriage.core.history.files.tool_results import (
    ToolResult,
    add_results,
    console_format,
    medians,
    printed,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_TIME = r"\d[\d.,]*(?:e[-+]\d+)? [num]?s"
_ROW = re.compile(
    rf"^[ \t]*(\S.{{0,999}}?)(?<=\S)[ \t]+"
    rf"(?:({_TIME})[ \t]+{_TIME}[ \t]+(\d+)(?!\S)|ERROR OCCURRED: ')",
    re.MULTILINE,
)


class _Context(Struct):
    date: str | None = None


class _Benchmark(Struct):
    name: str
    real_time: float | None = None
    time_unit: str = "ns"
    iterations: float = 0
    aggregate_name: str = ""
    error_occurred: bool = False
    skipped: bool = False
    allocs_per_iter: float | None = None


class _Report(Struct):
    benchmarks: list[_Benchmark]
    context: _Context | None = None


class _Row(NamedTuple):
    result: ToolResult
    iterations: float  # in a row of statistics, the number of repetitions


def _without_statistics(rows: list[_Row]) -> list[ToolResult]:
    """Repetitions are followed by NAME_mean and the like, which only newer JSON marks as such."""
    by_name = {row.result.measure.test: row for row in rows}
    results = []
    for result, iterations in rows:
        stem, _, statistic = result.measure.test.rpartition("_")
        mean, spread = by_name.get(f"{stem}_mean"), by_name.get(f"{stem}_stddev")
        if not (mean and spread and mean.iterations == spread.iterations == iterations):
            results.append(result)
        elif stem not in by_name and statistic == (
            "median" if f"{stem}_median" in by_name else "mean"
        ):
            results.append(result._replace(measure=result.measure._replace(test=stem)))
    return medians(results)


def _recognises(document: Any) -> bool:
    return isinstance(document, dict) and first_has(
        document.get("benchmarks"), "real_time", "cpu_time"
    )


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    report, rows = shaped(document, _Report, "the report"), []
    for each in report.benchmarks:
        if not each.skipped and each.aggregate_name not in ("BigO", "RMS"):
            value = None if each.error_occurred else each.real_time
            count = each.allocs_per_iter
            allocation = None if count is None else Allocation(None, count)
            measure = Measure(each.name, Config(), each.time_unit)
            rows.append(_Row(ToolResult(measure, value, allocation), each.iterations))
    run = RunInfo(date=date_of(report.context.date if report.context else None))
    add_results(_without_statistics(rows), file, into, run)


def _printed_rows(text: str) -> Iterator[_Row]:
    for name, time, iterations in _ROW.findall(text):
        # The tool never groups digits, so a comma can only be a locale's decimal mark.
        yield _Row(printed(name, time.replace(",", ".")), int(iterations or 0))


FORMAT = json_format("Google Benchmark", ("real_time",), _recognises, _collect)
CONSOLE_FORMAT = console_format(
    FORMAT.name, lambda text: _without_statistics(list(_printed_rows(text)))
)
