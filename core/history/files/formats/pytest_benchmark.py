"""pytest-benchmark's JSON, from --benchmark-json or --benchmark-autosave: one run, in seconds."""

from typing import Any

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import (
    LARGEST_VALUE,
    Collector,
    Measure,
    ResultFile,
    RunInfo,
)
from perftriage.core.history.files.result_format import (
    add_results,
    counter_of,
    date_of,
    json_format,
    shaped,
)
from perftriage.core.model.filing import Config

_NO_COMMIT = ("unversioned", "unknown", None)


class _Machine(Struct):
    node: str = ""
    system: str = ""
    machine: str = ""
    python_implementation: str = ""
    python_version: str = ""
    cpu: dict[str, Any] | None = None


class _Commit(Struct):
    id: str | None = None
    time: str | None = None
    dirty: bool = False
    branch: str | None = None


class _Statistics(Struct):
    median: float | None = None
    mean: float | None = None


class _Benchmark(Struct):
    stats: _Statistics
    name: str = ""
    fullname: str = ""
    extra_info: dict[str, Any] | None = None


class _Report(Struct):
    benchmarks: list[Any]
    machine_info: _Machine | None = None
    commit_info: _Commit | None = None
    datetime: str | None = None


def recognises(document: Any) -> bool:
    keys = document.keys() if isinstance(document, dict) else set()
    return "benchmarks" in keys and bool({"machine_info", "commit_info"} & keys)


def collect(document: Any, file: ResultFile, into: Collector) -> None:
    report = shaped(document, _Report, "the report")
    machine, commit = report.machine_info or _Machine(), report.commit_info or _Commit()
    run = RunInfo(
        "" if commit.id in _NO_COMMIT else str(commit.id),
        date_of(report.datetime if commit.dirty else commit.time or report.datetime),
        str((machine.cpu or {}).get("brand_raw", "")),
        measured_at=date_of(report.datetime),
        origin=(("Branch", commit.branch or ""), ("Host", machine.node)),
        is_dirty=commit.dirty,
    )
    minor_version = ".".join(machine.python_version.split(".")[:2])
    python = f"{machine.python_implementation} {minor_version}".strip()
    config = Config(
        machine.system, machine.machine, options=(("Python", python),) if python else ()
    )
    for number, written in enumerate(report.benchmarks, 1):
        try:
            benchmark = shaped(written, _Benchmark, f"benchmark {number}")
        except InputError as error:
            into.complain(f"{file.path}: {error}")
            continue
        stats, name = benchmark.stats, benchmark.fullname or benchmark.name
        value = stats.mean if stats.median is None else stats.median
        measure = Measure(name or f"benchmark {number}", config, "s")
        into.add(file, run, measure, value)
        counters = (
            counter_of(measure, counter, figure)._replace(run=run)
            for counter, figure in (benchmark.extra_info or {}).items()
            if type(figure) in (int, float) and abs(figure) < LARGEST_VALUE
        )
        add_results(counters, file, into)


FORMAT = json_format("pytest-benchmark", ("benchmarks", "machine_info"), recognises, collect)
