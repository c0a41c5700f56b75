"""JMH's JSON, and the table that ends its output. The value is the score."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    first_has,
    json_format,
    numbered,
    shaped,
    with_parameters,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_ALLOCATED = "gc.alloc.rate.norm"
_HEADER = re.compile(r"^[ \t]*Benchmark((?: +\(\w+\))*) +Mode +Cnt +Score +Error +Units *$", re.M)
_JVM = re.compile(r"^# VM version: (.+)", re.M)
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


def _result(each: _Benchmark) -> ToolResult:
    metric = each.primary_metric
    # Older versions put a dot before a profiler's metrics.
    sizes = (m.score for name, m in each.secondary_metrics.items() if name.endswith(_ALLOCATED))
    measure = _measure(each.benchmark, each.params, each.mode, metric.score_unit, each.threads)
    run = RunInfo(machine=f"{each.vm_name} {each.jdk_version}".strip())
    return ToolResult(measure, metric.score, next(map(Allocation, sizes), None), run)


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    benchmarks = shaped(document, list[_Benchmark], "the report")
    add_results(numbered(map(_result, benchmarks)), file, into)


def _printed(text: str) -> Iterator[ToolResult]:
    headers = list(_HEADER.finditer(text))
    for header, after in zip(headers, [*headers[1:], None], strict=False):
        rows = text[header.end() : after.start() if after else None].splitlines()
        run = RunInfo(machine="".join(_JVM.findall(text, 0, header.start())[-1:]))
        for result in _table(re.findall(r"\w+", header[1]), rows):
            yield result._replace(run=run)


def _table(names: list[str], lines: Iterable[str]) -> Iterable[ToolResult]:
    results: list[ToolResult] = []
    for row in filter(None, (_ROW.fullmatch(line.strip()) for line in lines)):
        name, cells, mode, score, unit = row.groups()
        # A score too small for three decimals is printed as a power of ten.
        value = float(score.replace(",", ".")) if score[0].isdigit() else None
        if ":" not in name:
            values = zip(names, re.split(r"  +", cells.strip()), strict=False)
            parameters = {key: cell for key, cell in values if cell != "N/A"}
            results.append(ToolResult(_measure(name, parameters, mode, unit), value))
        elif name.endswith(_ALLOCATED) and results:
            results[-1] = results[-1]._replace(allocation=Allocation(value or 0.0))
    return results


FORMAT = json_format(
    "JMH", ("primarymetric",), lambda document: first_has(document, "primaryMetric"), _collect
)
CONSOLE_FORMAT = console_format(FORMAT.name, lambda text: numbered(_printed(text)))
