"""BenchmarkDotNet's JSON report: one run, which does not name its commit."""

import re
from typing import Any

from msgspec import Struct

from perftriage.core.benchmarkdotnet import read_report
from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.documents import date_of, shaped
from perftriage.core.history.files.result_format import (
    json_format,
)
from perftriage.core.model.filing import Config
from perftriage.core.units import NANOSECONDS

_STAMP = re.compile(r"-(20\d{6})-(\d{6})\b")
# A job without a name of its own gets a made-up one, which can differ from run to run.
_MADE_UP_JOB = re.compile(r"^(?:Job-[A-Z]{6}|DefaultJob)")


class _Host(Struct, rename="pascal"):
    os_version: str | None = None
    processor_name: str | None = None
    architecture: str | None = None


class _Report(Struct, rename="pascal"):
    title: str | None = None
    host_environment_info: _Host | None = None


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "Benchmarks" in document


def collect(document: Any, file: ResultFile, into: Collector) -> None:
    report = shaped(document, _Report, "the report")
    host = report.host_environment_info or _Host()
    stamp = _STAMP.search(report.title or "")
    run = RunInfo(
        date=date_of(stamp[1] + stamp[2]) if stamp else None,
        machine=f"{host.processor_name or ''} {host.os_version or ''}".strip(),
    )
    system = Config(os=(host.os_version or "").partition(" ")[0]).os_family
    for benchmark in read_report(document):
        job = _MADE_UP_JOB.sub("", benchmark.job)
        options = (("Job", job),) if job else ()
        config = Config(system, (host.architecture or "").lower(), options=options)
        into.add(file, run, Measure(benchmark.full_name, config, NANOSECONDS), benchmark.mean)


FORMAT = json_format("BenchmarkDotNet", ("benchmarks", "hostenvironmentinfo"), recognises, collect)
