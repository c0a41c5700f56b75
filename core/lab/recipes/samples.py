"""Finding a run's sample: in what it printed, or among the many tests that it reported."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Request
from perftriage.core.model.reading import Reading
from perftriage.core.text import counted
from perftriage.core.units import BYTES, NANOSECONDS, Quantity, is_rate, parse_quantity, quantity

# The readers of result files, given texts by file name. Raises InputError for a damaged one.
ReadResults = Callable[[Mapping[str, str]], Sequence[Reading]]

_LISTED = 6
_UNIT_AFTER = re.compile(r"[ \t]*[^\W\d][\w/]*")
_TOUCHING = re.compile(r"(?:[eE][-+]?\d+)?(?:[^\W\d_](?:[\w/]|\.\d)*)?")
_MULTIPLE = re.compile(r"([-+]?[\d.,]+) ?([kKMGT])(i?)(?![\w/])")
_PART = r"(?:(?P<{0}>\d+(?:\.\d+)?) ?{1} ?)?"
_LONG_DURATION = re.compile(
    r"(?<![\w.])(?=[\d.]+ ?(?:h|m(?:in)? ?[\d.]+ ?s))"  # a lone m may be milli, or mega
    + "".join(_PART.format(*part) for part in (("h", "h"), ("m", "m(?:in)?"), ("s", "s")))
    + r"(?<=[hmns])(?!\w)"
)
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_TOOL_PREFIX = re.compile(r"^(?:Benchmark_?|BM_)")
_NUMBERED = re.compile(r" #\d+$")
_ARGUMENT = re.compile(r'(\w+): ("(?:[^"\\]|\\.)*"(?=, \w+: |$)|.*?)(?:, (?=\w+: )|$)')
_LONGEST_SHOWN = 20  # BenchmarkDotNet's tables cut a longer argument down to its ends
_END = 5


def compile_match(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression ({error}). Mend it.") from None


def last_match(pattern: re.Pattern[str], text: str) -> Quantity | None:
    """The first group of the last match, with the unit that follows it.

    Many tools choose the unit to suit the number, so 900 may be less than 1.2. Letters that touch
    the number are therefore never dropped. Raises UnmeasurableError if they cannot be read.
    """
    if not (matches := list(pattern.finditer(text))):
        return None
    last, group = matches[-1], min(pattern.groups, 1)
    if not (found := (last[group] or "").strip()):
        return None
    start = text.index(found, last.start(group))
    end = start + len(found)
    for duration in _LONG_DURATION.finditer(text):
        if duration.start() <= start < duration.end():
            parts = (float(duration[part] or 0) * size for part, size in _SECONDS.items())
            return quantity(sum(parts), "s")
    if (multiple := _MULTIPLE.match(text, start)) and (digits := parse_quantity(multiple[1])):
        factor = (1024 if multiple[3] else 1000) ** ("KMGT".index(multiple[2].upper()) + 1)
        return _with_unit(digits.value * factor, text, multiple.end())
    if parse_quantity(found) is None:
        return None
    letters = touching[0] if (touching := _TOUCHING.match(text, end)) else ""
    whole = parse_quantity(found + letters)
    if whole and whole.unit is None:
        return _with_unit(whole.value, text, end + len(letters))
    # Letters that the expression itself matches were expected, and serve as a unit.
    if whole and (is_understood(whole.unit) or end + len(letters) <= last.end()):
        return whole
    problem = f"the match {found} is part of {(found + letters)[:80]!r}, which is not understood"
    raise UnmeasurableError(problem, unclear=True)


def _with_unit(value: float, text: str, at: int) -> Quantity:
    whole = quantity(value, after[0] if (after := _UNIT_AFTER.match(text, at)) else None)
    return whole if is_understood(whole.unit) else Quantity(value, None)


def is_understood(unit: str | None) -> bool:
    return unit in (NANOSECONDS, BYTES) or is_rate(unit)


def readings_of(
    readings: Sequence[Reading], test: str, counter: str, config: Config
) -> list[Reading]:
    """Those that are this test's. Its exact name comes first, then the tool's spelling of it."""
    counted_alike = [each for each in readings if each.counter == counter]
    found = (
        [each for each in counted_alike if test in (each.test, _with_options(each))]
        or [each for each in counted_alike if _is_spelling(test, each)]
        or [each for each in counted_alike if _is_tabled(test, each)]
    )
    fitting = [each for each in found if set(each.options) <= set(config.options)]
    same = [each for each in fitting if set(each.options) == set(config.options)]
    return (same or fitting or found) if config.options else found


def choose(readings: Sequence[Reading], request: Request) -> Reading:
    """The job's own test, or the only one. Raises UnmeasurableError."""
    test, counter = request.test, request.counter
    found = readings_of(readings, test, counter, request.config)
    main = [each for each in readings if not each.counter] or list(readings)
    if not found and (not test or len(main) == 1 and not main[0].is_named):
        found = [each for each in readings if each.counter == counter] if counter else main
    if not found and not request.issue:
        found = _as_typed(readings, test)
    if not found:
        wanted = f"{test} - {counter}" if counter else test
        raise UnmeasurableError(
            f"the run has no benchmark named {wanted!r}, only {_listed(readings)}", final=True
        )
    if len(found) > 1:
        remedy = "run only one of them" if test else "name one with --test"
        raise UnmeasurableError(
            f"the run has {counted(len(found), 'result')} ({_listed(found)}); {remedy}",
            unclear=True,
        )
    return found[0]


def _as_typed(readings: Sequence[Reading], test: str) -> list[Reading]:
    """A person may leave out a test's arguments, or name a counter as `scan` prints it."""
    fitting = [
        each
        for each in readings
        for name in {test, test.removesuffix(f" - {each.counter}")}
        if (name != test or not each.counter)
        and any(_is_spelling(name, replace(each, test=t)) for t in (each.test, _method(each.test)))
    ]
    return fitting or [each for each in readings if _is_spelling(test, each)]


def _method(name: str) -> str:
    return _NUMBERED.sub("", name).partition("(")[0]


def _is_tabled(test: str, reading: Reading) -> bool:
    """BenchmarkDotNet's tables lose the order, the quotes and the middle of arguments."""
    if not (test.endswith((")", ">")) or "<" in test) or _arguments(test) != _arguments(
        reading.test
    ):
        return False
    ours, theirs = (re.sub("[<>,]", "_", _method(name)) for name in (test, reading.test))
    is_whole = bool(_arguments(test)) or "(" not in test + reading.test
    return is_whole and _is_spelling(ours, replace(reading, test=theirs))


def _arguments(name: str) -> dict[str, str]:
    shown = {}
    for key, value in _ARGUMENT.findall(_NUMBERED.sub("", name).partition("(")[2][:-1]):
        if len(value) > 1 and value[0] == value[-1] == '"':
            value = re.sub(r'\\(["\\])', r"\1", value[1:-1])
        if len(value) > _LONGEST_SHOWN and "(...)" not in value:
            value = f"{value[:_END]}(...){value[-_END:]} [{len(value)}]"
        if value:
            shown[key] = value
    return shown


def _is_spelling(test: str, reading: Reading) -> bool:
    """Tools add a prefix, a namespace or a count of processors, and JMH's table drops a package."""
    ours, theirs = _TOOL_PREFIX.sub("", test), _TOOL_PREFIX.sub("", reading.test)
    processors = dict(reading.options).get("Procs")
    short, long = sorted((ours, theirs), key=len)
    return bool(short) and (
        ours in (theirs, f"{theirs}-{processors}")
        or any(long.endswith(mark + short) for mark in (".", "::"))
        and "(" not in long.removesuffix(short)
    )


def _with_options(reading: Reading) -> str:
    options = ", ".join(f"{name}={value}" for name, value in reading.options)
    return f"{reading.test} [{options}]" if options else reading.test


def _listed(readings: Sequence[Reading]) -> str:
    """Their names, as --test takes them."""
    main = [each for each in readings if not each.counter] or readings
    names = [each.test for each in main]
    labels = [_with_options(r) if names.count(r.test) > 1 else r.test for r in main[:_LISTED]]
    more = f" and {len(main) - _LISTED} more" if len(main) > _LISTED else ""
    return ", ".join(repr(label[:200]) for label in labels) + more
