"""What the readers of benchmark tools share: one launch's results, and the text that it printed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import JSON_START, ResultFormat, ResultText
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.text import without_colour
from perftriage.core.units import parse_quantity, quantity

_MARKDOWN = re.compile(r"^(?:```|[ |:]*-+[ :]*\|)", re.MULTILINE)


class ToolResult(NamedTuple):
    measure: Measure
    value: float | None  # None when the benchmark failed
    allocation: Allocation | None = None
    run: RunInfo = RunInfo()


def printed(name: str, text: str, config: Config | None = None) -> ToolResult:
    """A result from text such as "1.2 ms". Any other text is a benchmark that failed."""
    found = parse_quantity(text)
    measure = Measure(name.strip(), config or Config(), found.unit if found else None)
    return ToolResult(measure, found.value if found else None)


def with_parameters(name: str, parameters: Iterable[tuple[str, object]]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in parameters)
    return f"{name}({listed})" if listed else name


def medians(results: Iterable[ToolResult]) -> list[ToolResult]:
    """One result for each measure, from a tool that prints every repetition."""
    repeats: defaultdict[tuple[Measure, RunInfo], list[ToolResult]] = defaultdict(list)
    failed = []
    for result in results:
        if result.value is None:
            failed.append(result)
        else:
            held = quantity(result.value, result.measure.unit)
            measure = result.measure._replace(unit=held.unit)
            repeats[measure, result.run].append(result._replace(measure=measure, value=held.value))
    return failed + [
        found[len(found) // 2]._replace(value=median(each.value or 0.0 for each in found))
        for found in repeats.values()
    ]


def numbered(results: Iterable[ToolResult]) -> Iterable[ToolResult]:
    """Keeps namesakes apart, from a tool that prints each benchmark once."""
    seen: dict[tuple[str, Config, RunInfo], int] = {}
    for result in results:
        measure = result.measure
        key = (measure.test, measure.config, result.run)
        count = seen[key] = seen.get(key, 0) + 1
        if count > 1:
            result = result._replace(measure=measure._replace(test=f"{measure.test} #{count}"))
        yield result


def add_results(results: Iterable[ToolResult], file: ResultFile, into: Collector) -> None:
    for measure, value, allocation, run in results:
        into.add(file, run, measure, value, allocation=allocation)


def console_format(
    name: str, results: Callable[[str], Iterable[ToolResult]], *, names_tests: bool = True
) -> ResultFormat:
    """The format of what a tool prints, among any other lines."""

    def found_in(text: str) -> list[ToolResult]:
        if JSON_START.match(text):
            return []
        return list(results(without_colour(text).replace("\N{NO-BREAK SPACE}", " ")))

    def read(source: ResultText, into: Collector) -> bool:
        found = found_in(source.text)
        add_results(found, source.file, into)
        return bool(found)

    def shows_in(head: str) -> bool:
        # An issue may quote a tool's output.
        return not _MARKDOWN.search(head) and bool(found_in(head))

    return ResultFormat(name, (".txt", ".log"), shows_in, read, names_tests)
