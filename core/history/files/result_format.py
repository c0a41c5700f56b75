"""What a format of results provides, and what the readers of JSON and of tools' output share."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple, NoReturn, TypeVar

import msgspec

from perftriage.core.errors import InputError
from perftriage.core.history.files.cells import parse_date
from perftriage.core.history.files.collector import Collector, Measure, ResultFile, RunInfo
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import MEGABYTE, decode_json, without_colour
from perftriage.core.units import parse_quantity, quantity

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\[\]])')
_OBJECT = re.compile(r"\{.*\}\s*")
_LOOK_AHEAD = 100_000
T = TypeVar("T")

DOCUMENT_MEGABYTES = 256
_DEEPEST = 64
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep, or has a huge number. Export it again."
_MARKDOWN = re.compile(r"^(?:```|[ |:]*-+[ :]*\|)", re.MULTILINE)


@dataclass
class ResultText:
    """A file's text or a run's output. `file` need not exist: it names the text in messages."""

    text: str
    file: ResultFile
    options: FileSettings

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
            collect(source.document, source.file, into)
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
        return parse_date(str(written), _no_order)
    except ValueError:
        raise InputError(f"{str(written)[:40]!r} is not a date. Write it as 2026-01-31.") from None


def _no_order() -> NoReturn:
    raise ValueError("the day or the month may come first")


class ToolResult(NamedTuple):
    measure: Measure
    value: float | None  # None when the benchmark failed
    allocation: Allocation | None = None
    run: RunInfo = RunInfo()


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
    return failed + [
        found[len(found) // 2]._replace(value=median(each.value or 0.0 for each in found))
        for found in repeats.values()
    ]


def numbered(results: Iterable[ToolResult]) -> Iterable[ToolResult]:
    """Keeps namesakes apart, from a tool that prints each benchmark once."""
    seen: dict[tuple[str, Config, RunInfo], int] = {}
    for result in results:
        measure = result.measure
        key = (measure.test, measure.config, result.run)
        count = seen[key] = seen.get(key, 0) + 1
        if count > 1:
            result = result._replace(measure=measure._replace(test=f"{measure.test} #{count}"))
        yield result


def add_results(results: Iterable[ToolResult], file: ResultFile, into: Collector) -> None:
    for measure, value, allocation, run in results:
        into.add(file, run, measure, value, allocation=allocation)


def console_format(
    name: str, results: Callable[[str], Iterable[ToolResult]], *, names_tests: bool = True
) -> ResultFormat:
    """The format of what a tool prints, among any other lines."""

    def found_in(text: str) -> list[ToolResult]:
        if JSON_START.match(text):
            return []
        return list(results(without_colour(text).replace("\N{NO-BREAK SPACE}", " ")))

    def read(source: ResultText, into: Collector) -> bool:
        found = found_in(source.text)
        add_results(found, source.file, into)
        return bool(found)

    def shows_in(head: str) -> bool:
        # An issue may quote a tool's output.
        return not _MARKDOWN.search(head) and bool(found_in(head))

    return ResultFormat(name, (".txt", ".log"), shows_in, read, names_tests)
