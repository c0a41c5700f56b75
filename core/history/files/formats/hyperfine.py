"""hyperfine's --export-json, and what it prints. The value is the mean, the test the command."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile
from perftriage.core.history.files.result_format import (
    ToolResult,
    add_results,
    console_format,
    first_has,
    json_format,
    numbered,
    printed,
    shaped,
    with_parameters,
)
from perftriage.core.model.filing import Config

_COMMAND = re.compile(r"Benchmark #?\d+: (.*)")
_TIME = re.compile(r"Time \((?:mean|abs) [^)]*\): +(\S+ \S+)")


class _Result(Struct):
    command: str
    mean: float | None
    parameters: dict[str, Any] = {}


class _Report(Struct):
    results: list[_Result]


def _recognises(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    return first_has(results, "command") and first_has(results, "mean")


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    results = shaped(document, _Report, "the report").results
    uses = Counter(each.command for each in results)

    def result(each: _Result) -> ToolResult:
        # A command usually shows its parameters, but one with a name of its own need not.
        parameters = sorted(each.parameters.items()) if uses[each.command] > 1 else []
        measure = Measure(with_parameters(each.command, parameters), Config(), "s")
        return ToolResult(measure, each.mean)

    add_results(numbered(map(result, results)), file, into)


def _printed(text: str) -> Iterator[ToolResult]:
    command = "hyperfine"
    for line in map(str.strip, text.splitlines()):
        if named := _COMMAND.fullmatch(line):
            command = named[1]
        elif time := _TIME.match(line):
            yield printed(command, time[1])


FORMAT = json_format("hyperfine", ("command",), _recognises, _collect)._replace(names_tests=False)
CONSOLE_FORMAT = console_format(
    FORMAT.name, lambda text: numbered(_printed(text)), names_tests=False
)
