"""github-action-benchmark's data.js: every run of every suite, as JSON behind an assignment."""

import re
from typing import Any

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    ResultFormat,
    ResultText,
    date_of,
    first_has,
    json_format,
    parse_document,
    shaped,
)
from perftriage.core.model.filing import Config

_ASSIGNMENT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
# Lines of `extra` that are results, and so differ in every run.
_FIGURE = re.compile(
    r"times|samples|iterations|rounds|mean|stddev|cpu|gctime|memory|allocs"
    r"|(?i:\b(?:runs|count|min|max|median)\b)"
)
_METRIC = re.compile(r"(?<!\S)(\d+(?:\.\d+)?) +(\S+)")
_STATED_DIRECTIONS = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}


class _Commit(Struct):
    id: str
    timestamp: str | None = None


class _Bench(Struct):
    name: str
    value: float | None = None
    unit: str = ""
    extra: object = ""


class _Entry(Struct):
    commit: _Commit
    benches: list[_Bench]
    date: float | None = None
    tool: str = ""


class _Data(Struct):
    entries: dict[str, list[Any]]


def _read_script(source: ResultText, into: Collector) -> bool:
    if start := _ASSIGNMENT.match(source.text):
        # Newlines stand in for the assignment, so that errors name the right line.
        script = "\n" * start[0].count("\n") + source.text[start.end() :]
        _collect(parse_document(script.rstrip("; \t\n")), source.file, into)
    return start is not None


def _recognises(document: Any) -> bool:
    suites = document.get("entries") if isinstance(document, dict) else None
    return isinstance(suites, dict) and (
        "repoUrl" in document or any(first_has(runs, "benches") for runs in suites.values())
    )


def _collect(document: object, file: ResultFile, into: Collector) -> None:
    for suite, entries in shaped(document, _Data, "the data").entries.items():
        for number, written in enumerate(entries, 1):
            try:
                entry = shaped(written, _Entry, f"run {number} of {suite}")
                # Runs can finish out of order, so the commit's own date is the better one.
                run = RunInfo(entry.commit.id, date_of(entry.commit.timestamp or entry.date))
            except InputError as error:
                into.complain(f"{file.path}: {error}")
                continue
            names = {bench.name for bench in entry.benches}
            for bench in entry.benches:
                unit, _, further = bench.unit.partition("\t")
                measure = Measure(bench.name, Config(queue=suite), unit)
                variant = [
                    line for line in str(bench.extra or "").splitlines() if not _FIGURE.search(line)
                ]
                own = run._replace(origin=(("Variant", ", ".join(variant)),))
                into.add(file, own, measure, bench.value, _STATED_DIRECTIONS.get(entry.tool))
                # Go's further metrics trail the unit. Newer versions give each an entry too.
                for value, unit in _METRIC.findall(further):
                    if f"{bench.name} - {unit}" not in names:
                        into.add(file, own, measure._replace(unit=unit, counter=unit), float(value))


FORMAT = json_format("github-action-benchmark", ("entries",), _recognises, _collect)
SCRIPT_FORMAT = ResultFormat(FORMAT.name, (".js",), _ASSIGNMENT.match, _read_script)
