"""JMH's JSON, its CSV, and the table that ends its output. The value is the score."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    counter_of,
    first_has,
    json_format,
    numbered,
    shaped,
    with_parameters,
)
from perftriage.core.history.files.tool_csv import Record, csv_format, figure
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_ALLOCATED = "gc.alloc.rate.norm"
_HEADER = re.compile(
    r"^(.{0,200}?)Benchmark((?: +\(\w+\))*) +Mode +(?:Cnt +)?Score +(?:Error +)?Units *$", re.M
)
_JVM = re.compile(r"# VM version: (.+)", re.M)
# JMH never groups digits, so a comma is a locale's decimal mark.
_ROW = re.compile(
    r"(\S+) (.*?)\b(thrpt|avgt|sample|ss) +(?:\d+ +)?(\d+[.,]\d+|NaN|\S 10\S+|\S 0) .*?(\S+)"
)


class _Metric(Struct, rename="camel"):
    score: float  # or "NaN"
    score_unit: str


class _Benchmark(Struct, rename="camel"):
    benchmark: str
    primary_metric: _Metric
    mode: str = ""
    threads: int = 1
    vm_name: str = ""
    jdk_version: str = ""
    params: dict[str, Any] = {}
    secondary_metrics: dict[str, _Metric] = {}


def _measure(
    name: str, parameters: Mapping[str, object], mode: str, unit: str, threads: int = 1
) -> Measure:
    options = (("Mode", mode),) + ((("Threads", str(threads)),) if threads > 1 else ())
    return Measure(with_parameters(name, sorted(parameters.items())), Config(options=options), unit)


def _with_metrics(
    result: ToolResult, metrics: Iterable[tuple[str, float | None, str]]
) -> Iterator[ToolResult]:
    """A benchmark's score, and then its secondary metrics, each with its name and unit."""
    counters = []
    for written, value, unit in metrics:
        name = written.rpartition("·")[2]  # older versions put a dot before a profiler's metrics
        if name == _ALLOCATED:
            result = result._replace(allocation=Allocation(value or 0.0))
        elif not name.startswith("gc."):  # those follow from the speed and the allocations
            counters.append(counter_of(result.measure, name, value, unit)._replace(run=result.run))
    yield from (result, *counters)


def _results(each: _Benchmark) -> Iterator[ToolResult]:
    metric = each.primary_metric
    measure = _measure(each.benchmark, each.params, each.mode, metric.score_unit, each.threads)
    run = RunInfo(machine=f"{each.vm_name} {each.jdk_version}".strip())
    others = ((name, m.score, m.score_unit) for name, m in each.secondary_metrics.items())
    return _with_metrics(ToolResult(measure, metric.score, run=run), others)


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    benchmarks = shaped(document, list[_Benchmark], "the report")
    add_results(numbered(result for each in benchmarks for result in _results(each)), file, into)


class _Row(NamedTuple):
    name: str  # "Cart.total", or "Cart.total:metric" in the rows after it
    parameters: dict[str, str]
    mode: str
    value: float | None
    unit: str
    threads: int = 1


def _from_rows(rows: Iterable[_Row]) -> Iterator[ToolResult]:
    benchmarks: list[tuple[ToolResult, list[tuple[str, float | None, str]]]] = []
    for name, parameters, mode, value, unit, threads in rows:
        if ":" not in name:
            given = {key: cell for key, cell in parameters.items() if cell not in ("N/A", "")}
            benchmarks.append((ToolResult(_measure(name, given, mode, unit, threads), value), []))
        elif benchmarks:
            benchmarks[-1][1].append((name.partition(":")[2], value, unit))
    return (result for each in benchmarks for result in _with_metrics(*each))


def _from_csv(records: list[Record]) -> Iterable[ToolResult]:
    rows = (
        _Row(
            record["Benchmark"],
            {
                k.partition(":")[2].strip(): v
                for k, v in record.items()
                if k[:6].lower() == "param:"
            },
            record["Mode"],
            figure(record["Score"]),
            record["Unit"],
            int(figure(record["Threads"]) or 1),
        )
        for record in records
        if record["Unit"]
    )
    return numbered(_from_rows(rows))


def _printed(text: str) -> Iterator[ToolResult]:
    headers = list(_HEADER.finditer(text)) if " Units" in text else []
    for header, after in zip(headers, [*headers[1:], None], strict=False):
        lines = text[header.end() : after.start() if after else None].splitlines()
        rows = (line.removeprefix(header[1]) for line in lines)  # a build tool's, on every line
        run = RunInfo(machine="".join(_JVM.findall(text, 0, header.start())[-1:]))
        for result in _from_rows(_table(re.findall(r"\w+", header[2]), rows)):
            yield result._replace(run=run)


def _table(names: list[str], lines: Iterable[str]) -> Iterator[_Row]:
    for row in filter(None, (_ROW.fullmatch(line.strip()) for line in lines)):
        name, cells, mode, score, unit = row.groups()
        # A score too small for three decimals is printed as a power of ten.
        value = float(score.replace(",", ".")) if score[0].isdigit() else None
        values = zip(names, re.split(r"  +", cells.strip()), strict=False)
        yield _Row(name, dict(values), mode, value, unit)


FORMAT = json_format(
    "JMH", ("primarymetric",), lambda document: first_has(document, "primaryMetric"), _collect
)
CSV_FORMAT = csv_format(FORMAT.name, ("Benchmark", "Mode", "Threads", "Score", "Unit"), _from_csv)
CONSOLE_FORMAT = console_format(FORMAT.name, lambda text: numbered(_printed(text)))
