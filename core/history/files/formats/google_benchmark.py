"""Google Benchmark's JSON and its console table. The value is the real time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    date_of,
    first_has,
    json_format,
    medians,
    numbered,
    printed,
    shaped,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_TIME = r"\d[\d.,]*(?:e[-+]\d+)? [num]?s"
_HEADER = re.compile(r"^[ \t]*Benchmark +Time +CPU +Iterations", re.MULTILINE)
_ROW = re.compile(
    rf"^[ \t]*(\S.{{0,999}}?)(?<=\S)[ \t]+"
    rf"(?:({_TIME})[ \t]+{_TIME}[ \t]+(\d+)(?!\S)|ERROR OCCURRED: ')",
    re.MULTILINE,
)


class _Context(Struct):
    date: str | None = None
    host_name: str = ""


class _Benchmark(Struct):
    name: str
    real_time: float | None = None
    time_unit: str = "ns"
    iterations: float = 0
    repetitions: int = 1
    family_index: int | None = None
    per_family_instance_index: int | None = None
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
    is_repeated: bool = False


def _without_statistics(rows: list[_Row]) -> list[ToolResult]:
    """Repetitions are followed by NAME_mean and the like, which only newer JSON marks as such."""
    by_name = {row.result.measure.test: row for row in rows}
    repeats: list[ToolResult] = []
    results: list[ToolResult] = []
    for result, iterations, is_repeated in rows:
        stem, _, statistic = result.measure.test.rpartition("_")
        mean, spread = by_name.get(f"{stem}_mean"), by_name.get(f"{stem}_stddev")
        if not (mean and spread and mean.iterations == spread.iterations == iterations):
            is_repeated = is_repeated or f"{result.measure.test}_mean" in by_name
            (repeats if is_repeated else results).append(result)
        elif stem not in by_name and statistic == (
            "median" if f"{stem}_median" in by_name else "mean"
        ):
            results.append(result._replace(measure=result.measure._replace(test=stem)))
    return results + medians(repeats)


def _recognises(document: Any) -> bool:
    return isinstance(document, dict) and first_has(
        document.get("benchmarks"), "real_time", "cpu_time"
    )


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    report = shaped(document, _Report, "the report")
    context = report.context or _Context()
    run = RunInfo(date=date_of(context.date), origin=(("Host", context.host_name),))
    registered: dict[object, list[_Row]] = defaultdict(list)  # two may have one name
    for each in report.benchmarks:
        if not each.skipped and each.aggregate_name not in ("BigO", "RMS"):
            value = None if each.error_occurred else each.real_time
            count = each.allocs_per_iter
            allocation = None if count is None else Allocation(None, count)
            measure = Measure(each.name, Config(), each.time_unit)
            result = ToolResult(measure, value, allocation, run)
            rows = registered[each.family_index, each.per_family_instance_index]
            rows.append(_Row(result, each.iterations, each.repetitions > 1))
    results = (result for rows in registered.values() for result in _without_statistics(rows))
    add_results(numbered(results), file, into)


def _printed_rows(text: str) -> Iterator[_Row]:
    for name, time, iterations in _ROW.findall(text):
        # The tool never groups digits, so a comma can only be a locale's decimal mark.
        yield _Row(printed(name, time.replace(",", ".")), int(iterations or 0))


def _printed(text: str) -> list[ToolResult]:
    """A log may hold several launches, which repeat one another."""
    tables = (list(_printed_rows(table)) for table in _HEADER.split(text))
    return medians(result for rows in tables for result in numbered(_without_statistics(rows)))


FORMAT = json_format("Google Benchmark", ("real_time",), _recognises, _collect)
CONSOLE_FORMAT = console_format(FORMAT.name, _printed)
