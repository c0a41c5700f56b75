"""Finding the cause of a failure in what the tools printed. Their last line seldom has it."""

import re
import signal
from collections.abc import Sequence
from contextlib import suppress

from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.text import one_line, without_colour

_LONGEST = 240
_LOG_PREFIX = re.compile(r"^\[[\d/ :]+\]\[[A-Z]+\] ?", re.MULTILINE)
_EXCEPTION = re.compile(
    r"^(?:Unhandled [eE]xception[.:] | *---> )?((?:\w+\.)*\w*Exception\b(?::.*| \(.*)?)$",
    re.MULTILINE,
)
_BUILD_ERROR = re.compile(r"([^/\s]+ ?: )?error (?:[A-Z]{2,6}\d+)?: .*?(?= \[/|$)", re.MULTILINE)
_VALIDATION = re.compile(r"^// +\* (.+)", re.MULTILINE)
_REFUSAL = re.compile(r"^// ERROR: (.+)", re.MULTILINE)
_FATAL = re.compile(r"^(?:Fatal error\.|Stack overflow|Process terminated\.|Out of memory).*", re.M)
_OTHER_ERRORS = re.compile(
    r"^(?:// Build Error|ERROR\(S\)|fatal|dotnet[-_]install: Error):\s*(.+)", re.M
)
# What the scripts print on their way out, whatever went wrong.
_EPILOGUE = re.compile(
    r"\s|$|\$ popd|Skipping upload|Benchmark run for|Process exited with|Run failure|Traceback"
    r"|subprocess\.CalledProcessError|//"
)


def selected_nothing(log: str) -> bool:
    return bool(re.search(r"^The filter .* returned 0 benchmarks", _plain(log), re.MULTILINE))


def of_setup(log: str) -> str:
    """Why the benchmarks, or a test's program, could not be built. It is a clause."""
    if selected_nothing(log):
        return "its filter returned 0 benchmarks, so the test may have been renamed or removed"
    text = _plain(log)
    if error := _BUILD_ERROR.search(text):
        return f"the build failed ({_brief(error[0])})"
    if "Unhandled exception" in text and (thrown := _exception(text)):
        return f"the harness crashed with {thrown}"
    if "BenchmarkRunner: Start" not in text and (complaints := _VALIDATION.findall(text)):
        # Warnings look the same, but those about the whole assembly come first.
        return f"BenchmarkDotNet refused it ({_brief(complaints[-1])})"
    if other := _OTHER_ERRORS.search(text):
        return _brief(other[1])
    return _last_words(text) or "it printed no reason"


def not_found(test: str, found: Sequence[str]) -> str:
    """Why none of the benchmarks that its filter selected will do."""
    if (count := found.count(test)) > 1:
        return f"{count} benchmarks have its name"
    return f"no benchmark has exactly its name, though there is {_brief(found[0])}"


def of_process(status: int, output: str) -> UnmeasurableError:
    """Why a benchmark's process ended without results."""
    if refusal := _REFUSAL.search(output):
        return UnmeasurableError(f"BenchmarkDotNet refused it ({_brief(refusal[1])})", final=True)
    if thrown := _exception(output):
        return UnmeasurableError(f"the benchmark threw {thrown}")
    ending = f"exited with status {status}" if status else "gave no results"
    with suppress(ValueError):
        ending = f"was ended by {signal.Signals(-status).name}"
    fatal = _FATAL.search(output)
    said = _brief(fatal[0]) if fatal else _last_words(output)
    return UnmeasurableError(f"the benchmark {ending}{f' ({said})' if said else ''}")


def _plain(log: str) -> str:
    return _LOG_PREFIX.sub("", without_colour(log))


def _exception(text: str) -> str:
    """The innermost, which is printed last."""
    found = _EXCEPTION.findall(text)
    return _brief(found[-1]) if found else ""


def _last_words(text: str) -> str:
    lines = (line for line in reversed(text.splitlines()) if not _EPILOGUE.match(line))
    return _brief(next(lines, ""))


def _brief(text: str) -> str:
    text = one_line(text).strip().rstrip(".")
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
