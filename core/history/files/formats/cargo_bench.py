"""What `cargo bench` prints, by libtest or by Criterion, and Criterion's estimates.json."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from perftriage.core.history.files.collector import Collector, Measure, RunInfo
from perftriage.core.history.files.result_format import (
    ResultFormat,
    ResultText,
    ToolResult,
    console_format,
    numbered,
    printed,
    shaped,
)
from perftriage.core.model.filing import Config

_LIBTEST_NAME = re.compile(r"test (.+?) \.\.\. ")
_LIBTEST = re.compile(r"(?:^|\.\.\. )bench: *(\S+ \S+)")
# The middle of three is the estimate. A change since the last run has the same form, in percent.
_CRITERION = re.compile(r"(.*?)\btime: +\[\S+ \w+ (\S+ \w+) \S+ \w+\]")
_PROGRESS = ("Benchmarking ", "Warning: ")


class _Estimate(Struct):
    point_estimate: float


class _Estimates(Struct):
    mean: _Estimate
    slope: _Estimate | None = None


def _printed(text: str) -> Iterator[ToolResult]:
    name = above = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if named := _LIBTEST_NAME.match(line):
            name = named[1]
        if name and (found := _LIBTEST.search(line)):
            yield printed(name, found[1])
        elif found := _CRITERION.fullmatch(line):
            # A long name has a line of its own.
            yield printed(found[1].strip() or above, found[2])
        elif not line.startswith(_PROGRESS):
            above = line


def _read_estimates(source: ResultText, into: Collector) -> bool:
    """Reads criterion/NAME/new/estimates.json. Beside `new` are older runs, and ratios."""
    document: Any = source.document
    *folders, latest, _ = ("", *source.file.path.parts)
    if not (isinstance(document, dict) and "median_abs_dev" in document and latest == "new"):
        return False
    start = max((at for at, name in enumerate(folders) if name == "criterion"), default=-2) + 1
    estimates = shaped(document, _Estimates, "the estimates")
    typical = estimates.slope or estimates.mean  # the one that Criterion prints
    measure = Measure("/".join(folders[start:]), Config(), "ns")
    into.add(source.file, RunInfo(), measure, typical.point_estimate)
    return True


FORMAT = console_format("cargo bench", lambda text: numbered(_printed(text)))
ESTIMATES_FORMAT = ResultFormat("Criterion", (".json",), lambda head: False, _read_estimates)
