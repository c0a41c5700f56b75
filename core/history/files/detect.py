"""The formats of results, and telling from a text which of them it is."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector
from perftriage.core.history.files.formats import (
    action_benchmark,
    asv,
    bencher,
    benchmark_dotnet,
    benchmark_dotnet_summary,
    cargo_bench,
    go_test,
    google_benchmark,
    hyperfine,
    jmh,
    json_lines,
    perf_lab,
    pyperf,
    pytest_benchmark,
    table,
    timeit,
)
from perftriage.core.history.files.result_format import ResultFormat, ResultText
from perftriage.core.text import decode_saved

# The first that knows a text reads it. Asking for a JSON document refuses a text that begins like
# one and is not, so formats of lines come before those.
FORMATS: list[ResultFormat] = [
    action_benchmark.SCRIPT_FORMAT,
    benchmark_dotnet_summary.CSV_FORMAT,
    jmh.CSV_FORMAT,
    google_benchmark.CSV_FORMAT,
    hyperfine.CSV_FORMAT,
    table.FORMAT,
    go_test.EVENTS_FORMAT,
    json_lines.FORMAT,
    benchmark_dotnet_summary.FORMAT,
    go_test.FORMAT,
    cargo_bench.FORMAT,
    google_benchmark.CONSOLE_FORMAT,
    jmh.CONSOLE_FORMAT,
    hyperfine.CONSOLE_FORMAT,
    pyperf.CONSOLE_FORMAT,
    timeit.FORMAT,
    benchmark_dotnet.FORMAT,
    perf_lab.FORMAT,
    asv.FORMAT,
    action_benchmark.FORMAT,
    pytest_benchmark.FORMAT,
    google_benchmark.FORMAT,
    jmh.FORMAT,
    hyperfine.FORMAT,
    pyperf.FORMAT,
    cargo_bench.ESTIMATES_FORMAT,
    json_lines.ARRAY_FORMAT,
    bencher.FORMAT,
]
_HEAD_BYTES = 256 * 1024
_ISSUE_SUFFIXES = (".json", ".txt", ".text", ".md", ".log", ".out")
# BenchmarkDotNet's reports of one run, the most detailed first.
_REPORT = re.compile(r"(.+)-report(?:-[a-z]+){0,2}\.(json|csv|md)")
_DETAIL = ("json", "csv", "md")
_NEUTRAL = (
    "For another tool, write one of the neutral formats: CSV or JSON Lines with test, commit, "
    "date, value and unit, Bencher Metric Format, or Go's benchmark format. "
    "docs/your-data.md describes them."
)


def result_suffixes() -> tuple[str, ...]:
    return tuple(suffix for each in FORMATS for suffix in each.suffixes)


def known_kinds() -> str:
    names = sorted({each.name for each in FORMATS}, key=str.lower)
    return f"The kinds that are read are {', '.join(names)}. {_NEUTRAL}"


def without_copies(paths: Collection[Path]) -> list[Path]:
    """Of BenchmarkDotNet's reports of one run, keeps those of the most detailed kind."""
    reports = {
        path: ((path.parent, found[1]), _DETAIL.index(found[2]))
        for path in paths
        if (found := _REPORT.fullmatch(path.name))
    }
    best = dict(sorted(reports.values(), key=lambda report: -report[1]))
    return [p for p in paths if p not in reports or best[reports[p][0]] == reports[p][1]]


def beside_reports(paths: Collection[Path]) -> set[Path]:
    """The other files of a run that has a report: in its folder, or above it in the artifacts."""
    reports = {path for path in paths if _REPORT.fullmatch(path.name)}
    folders = {path.parent for path in reports}
    for usual in ("results", "BenchmarkDotNet.Artifacts"):
        folders |= {folder.parent for folder in folders if folder.name == usual}
    return {path for path in paths if path.parent in folders} - reports


def collect_text(
    source: ResultText, into: Collector, among: Sequence[ResultFormat] = ()
) -> ResultFormat | None:
    """Read the results in a text. Returns its format, or None when it holds none."""
    return next((each for each in among or FORMATS if each.read(source, into)), None)


def looks_like_results(path: Path) -> bool:
    """Tell results from a saved issue, by the name and the first lines alone."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in result_suffixes() and suffix not in _ISSUE_SUFFIXES:
        return True
    if not path.is_file():
        return False  # a pipe can be read only once
    try:
        with path.open("rb") as file:
            head = decode_saved(file.read(_HEAD_BYTES), path)
        return any(each.shows_in(head) for each in FORMATS)
    except (OSError, InputError):
        return False
