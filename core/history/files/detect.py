"""The formats of results, and telling from a text which of them it is."""

from pathlib import Path

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector
from perftriage.core.history.files.formats import (
    action_benchmark,
    asv,
    benchmark_dotnet,
    json_lines,
    perf_lab,
    pytest_benchmark,
    table,
)
from perftriage.core.history.files.result_format import ResultFormat, ResultText
from perftriage.core.text import decode

# The first that knows a text reads it. Asking for a JSON document refuses a text that begins like
# one and is not, so formats of lines come before those.
FORMATS: list[ResultFormat] = [
    action_benchmark.SCRIPT_FORMAT,
    table.FORMAT,
    json_lines.FORMAT,
    benchmark_dotnet.FORMAT,
    perf_lab.FORMAT,
    asv.FORMAT,
    action_benchmark.FORMAT,
    pytest_benchmark.FORMAT,
    json_lines.ARRAY_FORMAT,
]
_HEAD_BYTES = 256 * 1024
_ISSUE_SUFFIXES = (".json", ".txt", ".md")


def result_suffixes() -> tuple[str, ...]:
    return tuple(suffix for each in FORMATS for suffix in each.suffixes)


def collect_text(source: ResultText, into: Collector) -> str | None:
    """Read the results in a text. Returns its format's name, or None when it holds none."""
    return next((each.name for each in FORMATS if each.read(source, into)), None)


def looks_like_results(path: Path) -> bool:
    """Tell results from a saved issue, by the name and the first lines alone."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in result_suffixes() and suffix not in _ISSUE_SUFFIXES:
        return True
    if not path.is_file():
        return False  # a pipe can be read only once
    try:
        with path.open("rb") as file:
            head = decode(file.read(_HEAD_BYTES))
        return any(each.shows_in(head) for each in FORMATS)
    except (OSError, InputError):
        return False
