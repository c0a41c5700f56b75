"""pyperf's JSON, and what it prints. The value is the mean, without warm-ups."""

import re
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    ToolResult,
    console_format,
    date_of,
    first_has,
    json_format,
    numbered,
    printed,
    shaped,
)
from perftriage.core.model.filing import Config

_MEAN = re.compile(r"(?:(.+): )?Mean \+- std dev: (\S+ \S+) \+- \S+ \S+")
_SINGLE = re.compile(r"(?:([^\s:][^:]*): )?(\d+(?:\.\d+)? (?:ns|us|ms|sec|bytes?|[kM]i?B))")
_PROGRESS = re.compile(r"\.+")  # a dot for each process
_HEADING = re.compile(r"### (.+) ###")  # pyperformance's
_ORIGINS = {"Branch": "commit_branch", "Host": "hostname", "Variant": "python_implementation"}
_UNITS = {"second": "s", "byte": "B", "integer": None}


class _Run(Struct):
    values: list[float] = []  # none in a run that only calibrates
    metadata: dict[str, Any] = {}


class _Benchmark(Struct):
    runs: list[_Run]
    metadata: dict[str, Any] = {}


class _Suite(Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


def _recognises(document: Any) -> bool:
    is_versioned = isinstance(document, dict) and "version" in document
    return is_versioned and first_has(document.get("benchmarks"), "runs")


def _collect(document: Any, file: ResultFile, into: Collector) -> None:
    suite = shaped(document, _Suite, "the report")
    for benchmark in suite.benchmarks:
        # What all runs or all benchmarks share is written once, a level above them.
        first = benchmark.runs[0].metadata if benchmark.runs else {}
        facts = {k: str(v) for k, v in (suite.metadata | benchmark.metadata | first).items()}
        started = date_of(facts.get("date"))
        date = date_of(facts.get("commit_date")) or started
        origin = {name: facts.get(key, "") for name, key in _ORIGINS.items()}
        origin["Python"] = ".".join(facts.get("python_version", "").split(".")[:2])
        run = RunInfo(
            facts.get("commit_id", ""),
            date,
            facts.get("cpu_model_name", ""),
            measured_at=started,
            origin=tuple(origin.items()),
            is_dirty="patch_file" in facts,
        )
        unit = facts.get("unit", "second")
        measure = Measure(facts.get("name", "pyperf"), Config(), _UNITS.get(unit, unit))
        values = [value for each in benchmark.runs for value in each.values]
        into.add(file, run, measure, fmean(values) if values else None)


def _printed(text: str) -> Iterator[ToolResult]:
    heading = ""
    found: list[ToolResult] = []
    lines = list(filter(None, map(str.strip, text.splitlines())))
    # A run of one value prints "name: 5 ms". So may any program, but not alone or after dots.
    is_quiet = all(":" in line and _SINGLE.fullmatch(line) for line in lines)
    has_means, is_due = "Mean +- std dev" in text, is_quiet
    for line in lines:
        if named := _HEADING.fullmatch(line):
            heading = named[1]
        elif _PROGRESS.fullmatch(line):
            is_due = not has_means
        elif mean := _MEAN.fullmatch(line) or is_due and _SINGLE.fullmatch(line):
            is_due = is_quiet
            result = printed(mean[1] or heading or "timeit", mean[2])
            if result not in found:  # pyperformance ends by repeating its results
                found.append(result)
                yield result


FORMAT = json_format("pyperf", ("warmups",), _recognises, _collect)._replace(names_tests=False)
CONSOLE_FORMAT = console_format(
    FORMAT.name, lambda text: numbered(_printed(text)), names_tests=False
)
