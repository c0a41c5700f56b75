"""BenchmarkDotNet's JSON report: one run, which does not name its commit."""

import re
from typing import Any

from msgspec import Struct

from perftriage.core.benchmarkdotnet import read_report
from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.history.files.result_format import (
    date_of,
    first_has,
    json_format,
    shaped,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.units import BYTES, NANOSECONDS

_STAMP = re.compile(r"-(20\d{6})-(\d{6})\b")
# A job without a name of its own gets a made-up one, which can differ from run to run.
_MADE_UP_JOB = re.compile(r"^(?:Job-[A-Z]{6}|DefaultJob)")


class _Lazy(Struct, rename="pascal"):
    """How older versions wrote a text that they work out on demand."""

    value: str | None = None

    def __str__(self) -> str:
        return self.value or ""


class _Host(Struct, rename="pascal"):
    os_version: str | _Lazy | None = None
    processor_name: str | _Lazy | None = None
    architecture: str | None = None


class _Descriptor(Struct, rename="pascal"):
    display_name: str = ""
    unit: str | None = None
    the_greater_the_better: bool | None = None


class _Metric(Struct, rename="pascal"):
    value: float | str | None = None
    descriptor: _Descriptor | None = None


class _Entry(Struct, rename="pascal"):
    metrics: list[_Metric] | None = None


class _Report(Struct, rename="pascal"):
    benchmarks: list[_Entry] = []
    title: str | None = None
    host_environment_info: _Host | None = None


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or "Benchmarks" not in document:
        return False
    has_entries = first_has(document["Benchmarks"], "FullName", "Method", "Statistics")
    return has_entries or "HostEnvironmentInfo" in document


def own_job_name(job: str) -> str:
    return _MADE_UP_JOB.sub("", job)


def is_own_metric(name: str) -> bool:
    """Whether it is more than the allocations, and the collections that follow from them."""
    return bool(name) and not re.fullmatch(r"Gen ?\d.*|Allocated(?: Memory/Op)?|Alloc Ratio", name)


def collect(document: Any, file: ResultFile, into: Collector) -> None:
    report = shaped(document, _Report, "the report")
    host = report.host_environment_info or _Host()
    stamp = _STAMP.search(report.title or "")
    system = str(host.os_version or "").partition(" ")[0]
    run = RunInfo(
        date=date_of(stamp[1] + stamp[2]) if stamp else None,
        machine=f"{host.processor_name or ''} {host.os_version or ''}".strip(),
        origin=(("Machine", f"{host.processor_name or ''} {system}".strip()),),
    )
    system = Config(os=system).os_family
    for benchmark, entry in zip(read_report(document), report.benchmarks, strict=True):
        job = own_job_name(benchmark.job)
        options = (("Job", job),) if job else ()
        config = Config(system, (host.architecture or "").lower(), options=options)
        measure = Measure(benchmark.full_name, config, NANOSECONDS)
        allocation = None if benchmark.allocated is None else Allocation(benchmark.allocated)
        into.add(file, run, measure, benchmark.mean, allocation=allocation)
        for metric in entry.metrics or ():
            about = metric.descriptor or _Descriptor()
            if isinstance(metric.value, float) and is_own_metric(about.display_name):
                unit = about.unit if about.unit == BYTES else None
                own = measure._replace(unit=unit, counter=about.display_name)
                into.add(file, run, own, metric.value, about.the_greater_the_better or None)


FORMAT = json_format("BenchmarkDotNet", ("benchmarks", "hostenvironmentinfo"), recognises, collect)
