"""The formats of results, and telling from a text which of them it is."""

import re
from collections.abc import Collection
from pathlib import Path

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector
from perftriage.core.history.files.formats import (
    action_benchmark,
    asv,
    benchmark_dotnet,
    benchmark_dotnet_csv,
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
    benchmark_dotnet_csv.FORMAT,
    table.FORMAT,
    go_test.EVENTS_FORMAT,
    json_lines.FORMAT,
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
]
_HEAD_BYTES = 256 * 1024
_ISSUE_SUFFIXES = (".json", ".txt", ".md", ".log")
_JSON_REPORT = re.compile(r"(?<=-report)(?:-full|-brief)?(?:-compressed)?\.json$")


def result_suffixes() -> tuple[str, ...]:
    return tuple(suffix for each in FORMATS for suffix in each.suffixes)


def known_kinds() -> str:
    names = sorted({each.name for each in FORMATS}, key=str.lower)
    return f"The kinds that are read are {', '.join(names)}."


def without_copies(paths: Collection[Path]) -> list[Path]:
    """Leaves out BenchmarkDotNet's CSV beside its JSON, which has the same run in more detail."""
    copies = {
        path.with_name(_JSON_REPORT.sub(".csv", path.name))
        for path in paths
        if _JSON_REPORT.search(path.name)
    }
    return [path for path in paths if path not in copies]


def collect_text(source: ResultText, into: Collector) -> ResultFormat | None:
    """Read the results in a text. Returns its format, or None when it holds none."""
    return next((each for each in FORMATS if each.read(source, into)), None)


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
