"""What a format of results provides, and what the readers of JSON and of tools' output share."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple, TypeVar

import msgspec

from perftriage.core.errors import InputError
from perftriage.core.history.files.cells import parse_date
from perftriage.core.history.files.collector import (
    Collector,
    Measure,
    ResultFile,
    RunInfo,
)
from perftriage.core.history.files.fields import (
    fields_in_document,
    fields_in_text,
    no_order,
    with_fields,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import MEGABYTE, decode_json, without_colour
from perftriage.core.units import is_rate, parse_quantity, quantity

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\[\]])')
_OBJECT = re.compile(r"\{.*\}\s*")
_LOOK_AHEAD = 100_000
T = TypeVar("T")

DOCUMENT_MEGABYTES = 256
_DEEPEST = 64
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep, or has a huge number. Export it again."
_MARKDOWN = re.compile(r"^(?:```|[ |:]*-+[ :]*\|)", re.MULTILINE)
# What build tools and CI services put before each line of a program's output.
_LOG_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
_LOG_LEVEL = r"\[(?:info|INFO|java|exec)\]"
_LOG_PREFIX = re.compile(
    rf"^(?:(?:(?:[^\t\n]{{0,200}}\t){{2}})?\[?{_LOG_TIME}\]?(?: ?{_LOG_LEVEL})?"
    rf"| *{_LOG_LEVEL})(?: |$)",
    re.MULTILINE,
)
_BETTER_HIGHER = re.compile(r"throughput|bandwidth|^IPC$", re.IGNORECASE)
LOG_SUFFIXES = (".txt", ".text", ".log", ".out", ".bench")


@dataclass
class ResultText:
    """A file's text or a run's output. `file` need not exist: it names the text in messages."""

    text: str
    file: ResultFile
    options: FileSettings
    has_report: bool = False  # BenchmarkDotNet's is in its folder, and has the run in more detail

    @cached_property
    def output(self) -> str:
        """The text as the tool printed it."""
        return _as_printed(self.text)

    @cached_property
    def document(self) -> object:
        """The text as JSON, decoded once for all formats. None when it is not meant as JSON."""
        is_json = JSON_START.match(self.text) or self.file.path.suffix.lower() == ".json"
        return parse_document(self.text) if is_json and not self._is_json_lines() else None

    def _is_json_lines(self) -> bool:
        first, _, rest = self.text[:_LOOK_AHEAD].lstrip().partition("\n")
        return bool(_OBJECT.fullmatch(first) and rest.lstrip().startswith("{"))


class ResultFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # of the files that a search of a folder reads
    shows_in: Callable[[str], object]  # true of this format's first lines, and not of an issue's
    read: Callable[[ResultText, Collector], bool]  # False when the text is another format
    names_tests: bool = True  # False where a name is only a command, or a default


def json_format(
    name: str,
    keys: tuple[str, ...],
    recognises: Callable[[Any], bool],
    collect: Callable[[Any, ResultFile, Collector], None],
) -> ResultFormat:
    """A format that is one JSON document, with one of the lower-case `keys` near its start."""

    def read(source: ResultText, into: Collector) -> bool:
        if found := recognises(source.document):
            file = with_fields(source.file, fields_in_document(source.document))
            collect(source.document, file, into)
        return found

    return ResultFormat(name, (".json",), lambda head: has_key(head, *keys), read)


def has_key(head: str, *keys: str) -> bool:
    """Whether the start of some JSON, other than a saved issue, has one of the keys."""
    # Quotes are escaped inside a JSON string, so what a string holds never matches.
    written = re.findall(r'(?<!\\)"(\w+)"\s*:', head) if JSON_START.match(head) else []
    return "body" not in written and any(key.lower() in keys for key in written)


def parse_document(text: str) -> object:
    if len(text) > DOCUMENT_MEGABYTES * MEGABYTE:
        raise InputError(f"it is over the limit of {DOCUMENT_MEGABYTES} MB. Split it.")
    try:
        document = decode_json(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it or export it again."
        ) from None
    except ValueError:
        raise InputError(_TOO_DEEP) from None
    _refuse_deep(document)
    return document


def _refuse_deep(document: object) -> None:
    level = [document]
    for _ in range(_DEEPEST):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (dict, list)
        ]
    if level:
        raise InputError(_TOO_DEEP)


def shaped(document: object, shape: type[T], what: str) -> T:
    try:
        return msgspec.convert(document, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{what} is not laid out as expected ({error}). Export it again."
        ) from None


def first_has(entries: object, *keys: str) -> bool:
    """Whether this is a list that begins with an object that has one of the keys."""
    first = entries[0] if isinstance(entries, list) and entries else None
    return isinstance(first, dict) and any(key in first for key in keys)


def date_of(written: str | float | None) -> float | None:
    """Tools write ISO dates or time since the epoch, so there is no order to ask about."""
    if written is None or written == "":
        return None
    try:
        return parse_date(str(written), no_order)
    except ValueError:
        raise InputError(f"{str(written)[:40]!r} is not a date. Write it as 2026-01-31.") from None


class ToolResult(NamedTuple):
    measure: Measure
    value: float | None  # None when the benchmark failed
    allocation: Allocation | None = None
    run: RunInfo = RunInfo()
    higher_is_better: bool | None = None


def counter_of(
    measure: Measure, name: str, value: float | None, unit: str | None = None
) -> ToolResult:
    """A test's further figure. Its name may be all that says which way is better."""
    is_gain = is_rate(name) or _BETTER_HIGHER.search(name)
    own = measure._replace(unit=unit, counter=name)
    return ToolResult(own, value, higher_is_better=True if is_gain else None)


def printed(name: str, text: str, config: Config | None = None) -> ToolResult:
    """A result from text such as "1.2 ms". Any other text is a benchmark that failed."""
    found = parse_quantity(text)
    measure = Measure(name.strip(), config or Config(), found.unit if found else None)
    return ToolResult(measure, found.value if found else None)


def with_parameters(name: str, parameters: Iterable[tuple[str, object]]) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in parameters)
    return f"{name}({listed})" if listed else name


def medians(results: Iterable[ToolResult]) -> list[ToolResult]:
    """One result for each measure, from a tool that prints every repetition."""
    repeats: defaultdict[tuple[Measure, RunInfo], list[ToolResult]] = defaultdict(list)
    failed = []
    for result in results:
        if result.value is None:
            failed.append(result)
        else:
            held = quantity(result.value, result.measure.unit)
            measure = result.measure._replace(unit=held.unit)
            repeats[measure, result.run].append(result._replace(measure=measure, value=held.value))
    return [*dict.fromkeys(failed), *map(_median, repeats.values())]


def _median(repeats: list[ToolResult]) -> ToolResult:
    result = repeats[0]._replace(value=median(each.value or 0.0 for each in repeats))
    allocations = [each.allocation for each in repeats if each.allocation]
    if len(allocations) < 2:
        return result._replace(allocation=next(iter(allocations), None))
    sizes = [each.bytes for each in allocations if each.bytes is not None]
    counts = [each.count for each in allocations if each.count is not None]
    return result._replace(
        allocation=Allocation(*(median(v) if v else None for v in (sizes, counts)))
    )


def numbered(results: Iterable[ToolResult]) -> Iterable[ToolResult]:
    """Keeps namesakes apart, from a tool that prints each benchmark once."""
    seen: dict[tuple[str, str, Config, RunInfo], int] = {}
    for result in results:
        measure = result.measure
        key = (measure.test, measure.counter, measure.config, result.run)
        count = seen[key] = seen.get(key, 0) + 1
        if count > 1:
            result = result._replace(measure=measure._replace(test=f"{measure.test} #{count}"))
        yield result


def add_results(results: Iterable[ToolResult], file: ResultFile, into: Collector) -> None:
    for measure, value, allocation, run, higher_is_better in results:
        into.add(file, run, measure, value, higher_is_better, allocation)


def _as_printed(text: str) -> str:
    return _LOG_PREFIX.sub("", without_colour(text).replace("\N{NO-BREAK SPACE}", " "))


def console_format(
    name: str, results: Callable[[str], Iterable[ToolResult]], *, names_tests: bool = True
) -> ResultFormat:
    """The format of what a tool prints, among any other lines."""

    def read(source: ResultText, into: Collector) -> bool:
        if found := [] if JSON_START.match(source.text) else list(results(source.output)):
            add_results(found, with_fields(source.file, fields_in_text(source.output)), into)
        return bool(found)

    def shows_in(head: str) -> bool:
        # An issue may quote a tool's output.
        is_other = JSON_START.match(head) or _MARKDOWN.search(head)
        return not is_other and any(results(_as_printed(head)))

    return ResultFormat(name, LOG_SUFFIXES, shows_in, read, names_tests)
