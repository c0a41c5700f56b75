"""Many runs in one launch of BenchmarkDotNet: where to cut a round, and how to read it (pure).

Given several coreruns, BenchmarkDotNet builds a program for each, and makes all of one's runs
before the next one's. The search needs its own shuffled order. So it is given one corerun,
dispatcher.py, and `--launchCount`. A benchmark's nth process is then the launch's nth run.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from perftriage.core.benchmarkdotnet import Benchmark, parse_report
from perftriage.core.errors import InputError
from perftriage.core.lab.protocols import Output, UnmeasurableError, with_sample
from perftriage.core.model.job import Run
from perftriage.core.model.reading import Allocation, Reading
from perftriage.core.text import decode
from perftriage.core.units import NANOSECONDS, Quantity

RESULTS = "bdn/results/*.json"


class Pin(Struct, frozen=True):
    """What ran the benchmarks: their repository's commit, and the SDK's version."""

    benchmarks: Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
    sdk: Annotated[str, Meta(pattern=r"^\d[\w.+-]*\Z")]


def cut_round(places: Sequence[Run], allocated: Collection[tuple[str, bool]]) -> list[list[Run]]:
    """A report has only its last process's allocations, so a side without any ends a launch."""
    lasts = {place.side: at + 1 for at, place in enumerate(places) if place.side not in allocated}
    ends = sorted({0, *lasts.values(), len(places)})
    return [list(places[start:end]) for start, end in pairwise(ends)]


def _reported(output: Output) -> set[Benchmark]:
    """A set, because a full and a compressed report of one run say the same thing twice."""
    reports = [data for name, data in output.files.items() if "-report-full" in name]
    # benchmarks_ci.py exits with 1 when anything failed, even if this benchmark did not.
    if not (output.status == 1 and reports):
        output.require_success("benchmarks_ci.py")
    if not reports:
        raise UnmeasurableError("the run wrote no BenchmarkDotNet report", unclear=True)
    try:
        return {benchmark for data in reports for benchmark in parse_report(decode(data))}
    except InputError as error:
        raise UnmeasurableError(f"its report cannot be read ({error})") from error


def _find(benchmarks: Collection[Benchmark], test: str) -> Benchmark:
    """The one with exactly this full name, or the only one."""
    found = {benchmark for benchmark in benchmarks if test in ("", benchmark.full_name)}
    if not found:
        raise UnmeasurableError(f"the report has no benchmark named {test!r}", final=True)
    if len(found) > 1:
        remedy = "run it as one job" if test else "name one with --test"
        raise UnmeasurableError(f"the report has {len(found)} results; {remedy}", final=True)
    return found.pop()


def read_single_run(output: Output, test: str) -> Reading:
    own = _find(_reported(output), test)
    if own.mean is None:
        raise UnmeasurableError("the report says that the benchmark failed")
    allocation = None if own.allocated is None else Allocation(own.allocated)
    return Reading(own.full_name, own.mean, NANOSECONDS, allocation=allocation)


def read_pin(output: Output) -> Pin:
    try:
        return msgspec.json.decode(_file(output, "pin.json"), type=Pin)
    except msgspec.DecodeError as error:
        raise UnmeasurableError(f"the run did not say which SDK it used ({error})") from error


def read_runs(
    places: Sequence[Run], output: Output, test: str, others: Sequence[str], limit: float
) -> list[Run]:
    """The runs up to the first that failed, where BenchmarkDotNet stops. Raises UnmeasurableError.

    `limit` is the seconds after which the dispatcher ends a process.
    """
    reported = _reported(output)
    own, durations = _find(reported, test), _durations(output)
    made = len(own.launch_means)
    if not _is_in_order(own, min(len(places), len(durations))) or (own.mean and not made):
        raise UnmeasurableError("its report does not match the processes that ran", final=True)
    names = Counter(each.full_name for each in reported)
    benchmarks = [own] + [
        each
        for each in sorted(reported, key=lambda each: each.full_name)
        if each.full_name in others and names[each.full_name] == 1
        if _is_in_order(each, len(places))
    ]
    begun = places[: made + 1]
    spent = [sum(durations.get(at, ())) for at in range(len(begun))]
    overhead = max(output.seconds - sum(spent), 0) / len(begun)
    runs = []
    for at, place in enumerate(begun):
        run = replace(place, seconds=spent[at] + overhead)
        if at < made:
            readings = tuple(_reading(each, at, len(places)) for each in benchmarks)
            run = with_sample(run, Quantity(own.launch_means[at][1], NANOSECONDS), readings)
        elif max(durations.get(at, [0])) >= limit:
            problem = f"the run timed out after {limit:.0f}s"
            run = replace(run, problem=problem, final=True, timed_out=True)
        else:
            run = replace(run, problem="the report says that the benchmark failed")
        runs.append(run)
    return runs


def failed_runs(places: Sequence[Run], output: Output, error: UnmeasurableError) -> list[Run]:
    """A launch that failed as a whole counts once against each side."""
    firsts = {place.side: place for place in reversed(places)}.values()
    seconds = output.seconds / len(firsts)
    final = error.final and output.status is not None  # a hang outside the runs is no commit's
    return [
        replace(place, seconds=seconds, problem=str(error), final=final)
        for place in places
        if place in firsts
    ]


def _is_in_order(benchmark: Benchmark, most: int) -> bool:
    numbers = [number for number, _ in benchmark.launch_means]
    return numbers == list(range(1, most + 1))[: len(numbers)]


def _reading(benchmark: Benchmark, at: int, count: int) -> Reading:
    if at >= len(benchmark.launch_means):
        return Reading(benchmark.full_name, None)
    size = benchmark.allocated if at == count - 1 else None
    allocation = None if size is None else Allocation(size)
    mean = benchmark.launch_means[at][1]
    return Reading(benchmark.full_name, mean, NANOSECONDS, allocation=allocation)


def _durations(output: Output) -> dict[int, list[float]]:
    """By run, the seconds of each benchmark's process."""
    durations = defaultdict(list)
    with suppress(msgspec.DecodeError):
        decoder = msgspec.json.Decoder(tuple[list[str], int, float])
        starts = decoder.decode_lines(_file(output, "starts.json"))
        for (_, number, start), (_, _, end) in pairwise(starts):
            durations[number].append(end - start)
    return dict(durations)


def _file(output: Output, name: str) -> bytes:
    return next((data for path, data in output.files.items() if path.endswith(f"/{name}")), b"")
