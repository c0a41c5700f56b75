"""Reading a launch: what its processes measured, or why there were none (pure)."""

import re
from statistics import fmean
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from perftriage.core.clock import format_duration
from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import MissingTestError, Output, UnmeasurableError
from perftriage.core.lab.recipes.dotnet import failures
from perftriage.core.model.reading import Allocation, Reading
from perftriage.core.text import decode
from perftriage.core.units import NANOSECONDS

RESULTS = "bdn/results/*"
# These are the lines that BenchmarkDotNet makes its own report from.
_RESULT = re.compile(r"^WorkloadResult +(\d+): ([1-9]\d*) op, (\d+(?:\.\d+)?) ns\b", re.MULTILINE)
_COLLECTOR = re.compile(r"^(?:// )?GC: +\d+ \d+ \d+ (\d+) ([1-9]\d*)\s*$", re.MULTILINE)


class Pin(Struct, frozen=True):
    """What ran the benchmarks: their repository's commit, the SDK's version and the framework."""

    benchmarks: Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
    sdk: Annotated[str, Meta(pattern=r"^\d[\w.+-]*\Z")]
    framework: str = ""


class Process(Struct, frozen=True):
    test: str
    status: int | None  # None when its time ran out
    output: str = ""


def read_processes(output: Output, test: str) -> list[Process]:
    """The job's own test first. Raises LabError if none started, which is no commit's fault."""
    try:
        return msgspec.json.decode(_file(output, "processes.json"), type=list[Process])
    except msgspec.DecodeError:
        pass
    found = msgspec.json.decode(_file(output, "found.json") or b"[]", type=list[str])
    log = f"{decode(_file(output, 'setup.log'))}\n{output.stderr}"
    is_missing = found.count(test) != 1 if found else failures.selected_nothing(log)
    if output.status is None:
        cause = f"it timed out after {format_duration(output.seconds)}"
    elif found and is_missing:
        cause = failures.not_found(test, found)
    else:
        cause = failures.of_setup(log)
    raise (MissingTestError if is_missing else LabError)(
        f"The benchmark could not be set up: {cause}. The job's log has the whole output."
    )


def read_pin(output: Output) -> Pin:
    try:
        return msgspec.json.decode(_file(output, "pin.json"), type=Pin)
    except msgspec.DecodeError as error:
        raise LabError(f"The run did not say which SDK it used ({error}).") from error


def measured(process: Process) -> Reading:
    """Without a value if it failed. As for BenchmarkDotNet, results outweigh an exit status."""
    rows = _RESULT.findall(process.output)
    is_whole = [int(number) for number, _, _ in rows] == list(range(1, len(rows) + 1))
    if not (rows and is_whole and "// AfterAll" in process.output):
        return Reading(process.test, None)
    mean = fmean(float(nanoseconds) / int(count) for _, count, nanoseconds in rows)
    collector = _COLLECTOR.search(process.output)
    allocation = collector and Allocation(round(int(collector[1]) / int(collector[2])))
    return Reading(process.test, mean, NANOSECONDS, allocation=allocation or None)


def sample_of(process: Process, limit: float) -> float:
    """Its nanoseconds. `limit` is the seconds that it was allowed. Raises UnmeasurableError."""
    if (value := measured(process).value) is not None:
        return value
    if process.status is None:
        raise UnmeasurableError(f"the run timed out after {limit:.0f}s", final=True)
    raise failures.of_process(process.status, process.output)


def _file(output: Output, name: str) -> bytes:
    return next((data for path, data in output.files.items() if path.endswith(f"/{name}")), b"")
