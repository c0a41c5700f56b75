"""Google Benchmark's JSON, CSV and console table. The value is the real time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.fields import fields_in_document, stated_run
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    counter_of,
    date_of,
    first_has,
    json_format,
    medians,
    numbered,
    printed,
    shaped,
)
from perftriage.core.history.files.tool_csv import Record, csv_format, figure
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_TIME = r"\d[\d.,]*(?:e[-+]\d+)? [num]?s"
_HEADER = re.compile(r"^[ \t]*Benchmark +Time +CPU +Iterations(.*)", re.MULTILINE)
_ROW = re.compile(
    rf"^[ \t]*(\S.{{0,999}}?)(?<=\S)[ \t]+"
    rf"(?:({_TIME})[ \t]+{_TIME}[ \t]+(\d+)(?!\S)(.*)|ERROR OCCURRED: ')",
    re.MULTILINE,
)
_AMOUNT = re.compile(r"(-?\d+(?:[.,]\d+)?(?:e[-+]\d+)?)(?:([kKMGTP])(i?)|([munp]))?B?(/s|s)?")
_COUNTER = re.compile(r" *([^=]{1,200})=(\S+)")
_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
# The figures of a row that are not counters.
_DESCRIPTIVE = (
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"),
    *("iterations", "real_time", "cpu_time", "allocs_per_iter"),
    *("total_allocated_bytes", "net_heap_growth"),  # these grow with the iterations
)
_WORDS = ("name", "time_unit", "label", "error_occurred", "error_message")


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
    counters: Mapping[str, float | None] = {}


def _results(rows: list[_Row]) -> list[ToolResult]:
    by_counter: dict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        for name, value in row.counters.items():
            own = counter_of(row.result.measure, name, value, _UNITS.get(name))
            by_counter[name].append(row._replace(result=own._replace(run=row.result.run)))
    return [each for own in (rows, *by_counter.values()) for each in _without_statistics(own)]


def _without_statistics(rows: list[_Row]) -> list[ToolResult]:
    """Repetitions are followed by NAME_mean and the like, which only newer JSON marks as such."""
    by_name = {row.result.measure.test: row for row in rows}
    repeats: list[ToolResult] = []
    results: list[ToolResult] = []
    for result, iterations, is_repeated, _ in rows:
        stem, _, statistic = result.measure.test.rpartition("_")
        mean, spread = by_name.get(f"{stem}_mean"), by_name.get(f"{stem}_stddev")
        if not (mean and spread and mean.iterations == spread.iterations == iterations):
            is_repeated = is_repeated or f"{result.measure.test}_mean" in by_name
            (repeats if is_repeated or result.value is None else results).append(result)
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
    started = date_of(context.date)
    date = stated_run(fields_in_document(document.get("context"))).date or started
    run = RunInfo(date=date, measured_at=started, origin=(("Host", context.host_name),))
    registered: dict[object, list[_Row]] = defaultdict(list)  # two may have one name
    for each, written in zip(report.benchmarks, document["benchmarks"], strict=True):
        if not each.skipped and each.aggregate_name not in ("BigO", "RMS"):
            value = None if each.error_occurred else each.real_time
            count = each.allocs_per_iter
            allocation = None if count is None else Allocation(None, count)
            measure = Measure(each.name, Config(), each.time_unit)
            result = ToolResult(measure, value, allocation, run)
            rows = registered[each.family_index, each.per_family_instance_index]
            counters = {
                name: number
                for name, number in written.items()
                if type(number) in (int, float) and name not in _DESCRIPTIVE and value is not None
            }
            rows.append(_Row(result, each.iterations, each.repetitions > 1, counters))
    results = (result for rows in registered.values() for result in _results(rows))
    add_results(numbered(results), file, into)


def _from_csv(records: list[Record]) -> Iterable[ToolResult]:
    rows = []
    for record in records:
        time = None if record["error_occurred"].lower() == "true" else figure(record["real_time"])
        if record["time_unit"] or time is None:  # a row of complexity has no unit
            measure = Measure(record["name"], Config(), record["time_unit"])
            names = (name for name in record if name.lower() not in (*_DESCRIPTIVE, *_WORDS))
            counters = {name: figure(record[name]) for name in names if record[name]}
            iterations = figure(record["iterations"]) or 0
            if not measure.test.endswith(("_BigO", "_RMS")):
                rows.append(_Row(ToolResult(measure, time), iterations, counters=counters))
    return numbered(_results(rows))


def _printed_rows(headings: str, text: str) -> Iterator[_Row]:
    """`headings` are those after Iterations."""
    is_tabular = headings.strip() and "UserCounters" not in headings
    for name, time, iterations, rest in _ROW.findall(text):
        # The tool never groups digits, so a comma can only be a locale's decimal mark.
        result = printed(name, time.replace(",", "."))
        # A time too short for its unit is printed as 0.000.
        result = result._replace(value=result.value or None)
        cells = _under(headings, rest) if is_tabular else _COUNTER.findall(rest)
        counters = {counter: _amount(counter, cell) for counter, cell in cells}
        yield _Row(result, int(iterations or 0), counters=counters)


def _under(headings: str, rest: str) -> list[tuple[str, str]]:
    """Each cell with its heading. A heading may have spaces, and ends where its cells do."""
    cells = [cell for cell in re.finditer(r"\S+", rest) if _AMOUNT.fullmatch(cell[0])]
    names = headings.split()
    if len(names) != len(cells):
        ends = [cell.end() for cell in cells]
        if not set(ends) <= {word.end() for word in re.finditer(r"\S+", headings)}:
            return []
        names = [headings[start:end].strip() for start, end in pairwise([0, *ends])]
    return [(name, cell[0]) for name, cell in zip(names, cells, strict=True)]


def _amount(counter: str, text: str) -> float | None:
    if (found := _AMOUNT.fullmatch(text)) is None:
        return None
    digits, large, binary, small, _ = found.groups()
    power = "KMGTP".index(large.upper()) + 1 if large else -"munp".index(small) - 1 if small else 0
    is_binary = binary or counter == "bytes_per_second"  # older versions print G for Gi
    return float(digits.replace(",", ".")) * (1024.0 if is_binary else 1000.0) ** power


def _printed(text: str) -> list[ToolResult]:
    """A log may hold several launches, which repeat one another."""
    parts = ["", *_HEADER.split(text)]
    tables = (list(_printed_rows(*table)) for table in zip(parts[::2], parts[1::2], strict=True))
    return medians(result for rows in tables for result in numbered(_results(rows)))


FORMAT = json_format("Google Benchmark", ("real_time",), _recognises, _collect)
CSV_FORMAT = csv_format(
    FORMAT.name, ("name", "iterations", "real_time", "cpu_time", "time_unit"), _from_csv
)
CONSOLE_FORMAT = console_format(FORMAT.name, _printed)
