"""hyperfine's JSON, its CSV and what it prints. The value is the mean, the test the command."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    counter_of,
    first_has,
    json_format,
    numbered,
    printed,
    shaped,
    with_parameters,
)
from perftriage.core.history.files.tool_csv import Record, csv_format, figure
from perftriage.core.model.filing import Config

_COMMAND = re.compile(r"Benchmark #?\d+: (.*)")
_TIME = re.compile(r"Time \((?:mean|abs) [^)]*\): +(\S+ \S+)")
_WALL_CLOCK = "time_wall_clock"


class _Metric(Struct):
    mean: float | None = None
    unit: str | None = None


class _Result(Struct):
    command: str = ""
    mean: float | None = None
    parameters: dict[str, Any] = {}
    name: str | None = None  # from version 2 on; before, it replaced the command
    summary: dict[str, _Metric | None] = {}  # from version 2 on


class _Report(Struct):
    results: list[_Result]


def _recognises(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    return first_has(results, "command", "name") and (
        first_has(results, "command")
        and first_has(results, "mean")
        or first_has(results, "summary")
        and _WALL_CLOCK in str(document["results"][0]["summary"])
    )


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    add_results(numbered(_results(shaped(document, _Report, "the report").results)), file, into)


def _results(results: list[_Result]) -> Iterator[ToolResult]:
    uses = Counter(each.name or each.command for each in results)
    for each in results:
        name = each.name or each.command
        # A command usually shows its parameters, but one with a name of its own need not.
        parameters = sorted(each.parameters.items()) if uses[name] > 1 else []
        values = ((key, v.get("value") if isinstance(v, dict) else v) for key, v in parameters)
        time = each.summary.get(_WALL_CLOCK) or _Metric(each.mean)
        measure = Measure(with_parameters(name, values), Config(), time.unit or "s")
        yield ToolResult(measure, time.mean)
        for counter, metric in each.summary.items():
            if metric and not counter.startswith("time_"):  # those are parts of the one time
                yield counter_of(measure, counter, metric.mean, metric.unit)


def _from_csv(records: list[Record]) -> Iterable[ToolResult]:
    results = [
        _Result(
            record["command"],
            figure(record["mean"]),
            {k.partition("_")[2]: v for k, v in record.items() if k.startswith("parameter_")},
        )
        for record in records
    ]
    return numbered(_results(results))


def _printed(text: str) -> Iterator[ToolResult]:
    command = "hyperfine"
    for line in map(str.strip, text.splitlines()):
        if named := _COMMAND.fullmatch(line):
            command = named[1]
        elif time := _TIME.match(line):
            yield printed(command, time[1])


FORMAT = json_format("hyperfine", ("command",), _recognises, _collect)._replace(names_tests=False)
CSV_FORMAT = csv_format(FORMAT.name, ("command", "mean", "stddev"), _from_csv, names_tests=False)
CONSOLE_FORMAT = console_format(
    FORMAT.name, lambda text: numbered(_printed(text)), names_tests=False
)
