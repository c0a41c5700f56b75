"""The .NET lab's perf-lab-report.json, alone or in the combined array."""

from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    date_of,
    first_has,
    json_format,
    shaped,
)
from perftriage.core.model.filing import Config


class _Counter(Struct, rename="camel"):
    name: str
    results: list[float] | None = None
    metric_name: str | None = None
    default_counter: bool = False
    top_counter: bool = False
    higher_is_better: bool | None = None


class _Test(Struct):
    name: str
    counters: list[_Counter]


class _Run(Struct, rename="camel"):
    perf_repo_hash: str | None = None
    queue: str | None = None
    configurations: dict[str, Any] | None = None


class _System(Struct):
    name: str | None = None
    architecture: str | None = None


class _Build(Struct, rename="camel"):
    git_hash: str | None = None
    branch: str | None = None
    repo: str | None = None
    time_stamp: str | None = None
    architecture: str | None = None


class _Report(Struct):
    tests: list[_Test]
    run: _Run | None = None
    os: _System | None = None
    build: _Build | None = None


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict) or "tests" not in first:
        return False
    return "inLab" in first or "build" in first and first_has(first["tests"], "counters")


def collect(document: Any, file: ResultFile, into: Collector) -> None:
    reports = document if isinstance(document, list) else [document]
    for report in shaped(reports, list[_Report], "the report"):
        run, config = _setting(report)
        for test in report.tests:
            # The others, such as the number of iterations, describe the run and not the code.
            shown = [each for each in test.counters if each.default_counter or each.top_counter]
            for counter in shown or test.counters:
                name = "" if counter.default_counter else counter.name
                mean = sum(counter.results) / len(counter.results) if counter.results else None
                measure = Measure(test.name, config, counter.metric_name, name)
                into.add(file, run, measure, mean, counter.higher_is_better)


def _setting(report: _Report) -> tuple[RunInfo, Config]:
    run, system, build = report.run or _Run(), report.os or _System(), report.build or _Build()
    # .NET writes the year 1 for a time that was never set.
    stamp = None if (build.time_stamp or "").startswith("0001") else build.time_stamp
    options = sorted((name, str(value)) for name, value in (run.configurations or {}).items())
    arch = build.architecture or system.architecture or ""
    origin = (("Repository", build.repo or ""), ("Branch", build.branch or ""))
    machine, harness = system.name or "", run.perf_repo_hash or ""
    return (
        RunInfo(build.git_hash or "", date_of(stamp), machine, harness, origin=origin),
        Config(Config(os=system.name or "").os_family, arch.lower(), run.queue or "", (*options,)),
    )


FORMAT = json_format("perf-lab-report", ("counters",), recognises, collect)
