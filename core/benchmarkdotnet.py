"""BenchmarkDotNet's full JSON report. Its times are nanoseconds per operation."""

import math
import re
from collections.abc import Sequence
from statistics import fmean

import msgspec
from msgspec import Struct

from perftriage.core.errors import InputError

# "Type.Method: ShortRun(IterationCount=3) [input=1]" is the only place that names the job.
# A method's description stands in quotes, and may hold ": " too.
_JOB = re.compile(r"(?:[^':]*'.*?'|.*?): (.*?)(?: \[.*\])?$", re.DOTALL)
# The columns of a summary that a job can set, the best names for a job first. Any other column
# before the figures is a parameter.
JOB_SETTINGS = (
    *("Runtime", "Toolchain", "Branch", "NuGetReferences", "BuildConfiguration", "Jit"),
    *("Platform", "Server", "EnvironmentVariables", "Concurrent", "IterationTime"),
    *("IterationCount", "LaunchCount", "WarmupCount", "InvocationCount", "UnrollFactor", "Force"),
    *("MinIterationCount", "MaxIterationCount", "PowerPlanMode", "RunStrategy", "Affinity"),
)
_REMEDY = "Export it with `--exporters fulljson`."
_Figure = float | str | None  # a figure that could not be computed is written as text


class Benchmark(Struct, frozen=True):
    full_name: str  # repeats when a report holds several jobs
    job: str
    mean: float | None  # None when it failed
    allocated: float | None = None  # bytes for each operation


class _Measurement(Struct, rename="pascal"):
    iteration_mode: str | None = None
    iteration_stage: str | None = None
    nanoseconds: float | None = None
    operations: float | None = None


class _Statistics(Struct, rename="pascal"):
    mean: _Figure = None
    original_values: list[_Figure] | None = None


class _Memory(Struct, rename="pascal"):
    bytes_allocated_per_operation: _Figure = None


class _Entry(Struct, rename="pascal"):
    full_name: str | None = None
    namespace: str | None = None
    type: str | None = None
    method: str | None = None
    parameters: str | None = None
    display_info: str | None = None
    statistics: _Statistics | None = None
    memory: _Memory | None = None
    measurements: list[_Measurement] | None = None


class _Report(Struct, rename="pascal"):
    benchmarks: list[_Entry]


def read_report(document: object) -> list[Benchmark]:
    try:
        return list(map(_benchmark, msgspec.convert(document, _Report).benchmarks))
    except msgspec.ValidationError as error:
        raise InputError(f"The BenchmarkDotNet report is damaged ({error}). {_REMEDY}") from error


def _benchmark(entry: _Entry) -> Benchmark:
    name = ".".join(filter(None, (entry.namespace, entry.type, entry.method)))
    if not (entry.full_name or name):
        raise InputError(f"A benchmark in the BenchmarkDotNet report has no name. {_REMEDY}")
    name = entry.full_name or (f"{name}({entry.parameters})" if entry.parameters else name)
    job = _JOB.match(entry.display_info or "")
    size = entry.memory.bytes_allocated_per_operation if entry.memory else None
    allocated = None if isinstance(size, str) else size
    return Benchmark(name, job[1] if job else "", _mean(entry), allocated)


def _results(entry: _Entry) -> list[float]:
    return [
        row.nanoseconds / row.operations
        for row in entry.measurements or ()
        if (row.iteration_mode, row.iteration_stage) == ("Workload", "Result")
        if row.nanoseconds is not None and row.operations
    ]


def _mean(entry: _Entry) -> float | None:
    if entry.statistics is None:
        return None
    measured: Sequence[_Figure] = _results(entry)
    for figures in ([entry.statistics.mean], entry.statistics.original_values or [], measured):
        if values := [v for v in figures if isinstance(v, float) and math.isfinite(v)]:
            return fmean(values)
    return None
