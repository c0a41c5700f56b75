"""BenchmarkDotNet's full JSON report. Its times are nanoseconds per operation."""

import json
import math
import re
import statistics
from typing import Any

from msgspec import Struct

from perftriage.core.errors import InputError

# "Type.Method: ShortRun(IterationCount=3) [input=1]" is the only place that names the job.
_JOB = re.compile(r": (.*?)(?: \[.*\])?$", re.DOTALL)
_REMEDY = "Export it with `--exporters fulljson`."


class Benchmark(Struct, frozen=True):
    full_name: str  # repeats when a report holds several jobs
    job: str
    mean: float | None  # None when it failed
    median: float | None
    values: tuple[float, ...] = ()

    @property
    def failed(self) -> bool:
        return self.mean is None


def parse_report(text: str) -> list[Benchmark]:
    try:
        document = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The BenchmarkDotNet report is not valid JSON. {_REMEDY}") from error
    return read_report(document)


def read_report(document: object) -> list[Benchmark]:
    """The same, for JSON that is already decoded."""
    entries = _table(document).get("Benchmarks")
    if not isinstance(entries, list):
        raise InputError(f"The BenchmarkDotNet report has no list of Benchmarks. {_REMEDY}")
    return [_benchmark(_table(entry)) for entry in entries]


def _benchmark(entry: dict[str, Any]) -> Benchmark:
    figures = _table(entry.get("Statistics"))
    values = tuple(float(v) for v in _list(figures.get("OriginalValues")) if _number(v) is not None)
    if figures and not values:
        values = _measured_values(entry)
    mean, median = _number(figures.get("Mean")), _number(figures.get("Median"))
    if mean is None and values:
        mean = statistics.fmean(values)
    if median is None:
        median = statistics.median(values) if values else mean
    job = _JOB.search(str(entry.get("DisplayInfo") or ""))
    return Benchmark(_full_name(entry), job[1] if job else "", mean, median, values)


def _full_name(entry: dict[str, Any]) -> str:
    if entry.get("FullName"):
        return str(entry["FullName"])
    name = ".".join(str(entry[key]) for key in ("Namespace", "Type", "Method") if entry.get(key))
    if not name:
        raise InputError(f"A benchmark in the BenchmarkDotNet report has no name. {_REMEDY}")
    return f"{name}({entry['Parameters']})" if entry.get("Parameters") else name


def _measured_values(entry: dict[str, Any]) -> tuple[float, ...]:
    values = []
    for row in map(_table, _list(entry.get("Measurements"))):
        total, operations = _number(row.get("Nanoseconds")), _number(row.get("Operations"))
        is_result = (row.get("IterationMode"), row.get("IterationStage")) == ("Workload", "Result")
        if is_result and total is not None and operations:
            values.append(total / operations)
    return tuple(values)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return float(value) if math.isfinite(value) else None
    except OverflowError:
        return None
