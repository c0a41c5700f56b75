"""Go's benchmark format, as `go test -bench` prints it with or without -json."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from perftriage.core.history.files.collector import (
    ALLOCATED,
    ALLOCATIONS,
    Collector,
    Measure,
    RunInfo,
    field_key,
)
from perftriage.core.history.files.fields import date_in, stated_run
from perftriage.core.history.files.result_format import (
    ResultFormat,
    ResultText,
    ToolResult,
    console_format,
    medians,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_SETTING = re.compile(r"([a-z][^\sA-Z:]{0,60}):(?:[ \t]+(.*))?")
_OWN_SETTINGS = ("goos", "goarch", "pkg", "cpu")
_DIRECTION = re.compile(r"^[ \t]*Unit[ \t]+(\S+)[ \t].*?\bbetter=(higher|lower)\b", re.MULTILINE)
_MOST_SETTINGS = 40
_NAME = re.compile(r"(Benchmark(?![a-z])\S+)(.*)")
_FIGURES = re.compile(r"\s*\d+((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|NaN)\s+[^\s\d]\S*)+)")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S+)")
_PROCESSORS = re.compile(r"(?<=-)\d+$")
_AMOUNT = re.compile(r"[/_,](?:n|size|len|length|count|depth|bytes|items)-\d+$", re.IGNORECASE)
_USUAL_COUNTS = {str(count) for count in (*range(2, 64), *range(64, 1000, 8))}
_PROCS = "Procs"
_EVENT = re.compile(r'\s*\{"(?:Time|Action)":')
_TIME = "ns/op"
_THROUGHPUT = "MB/s"  # worked out from the time
_SYSTEMS = {"linux": "Linux", "darwin": "macOS", "windows": "Windows"}
_ARCHITECTURES = {"amd64": "x64", "386": "x86"}

_Line = tuple[str, dict[str, str], dict[str, float]]  # a name, the settings, and figures by unit


class _Event(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def _lines(text: str) -> Iterator[_Line]:
    settings: dict[str, str] = {}
    waiting = ""  # a benchmark that prints has its figures on a later line than its name
    for line in map(str.strip, text.splitlines()):
        if setting := _SETTING.fullmatch(line):
            is_known = setting[1] in settings or setting[1] in _OWN_SETTINGS
            if is_known or not waiting and len(settings) < _MOST_SETTINGS:
                settings = settings | {setting[1]: setting[2] or ""}
        elif failed := _FAILED.search(line):
            waiting = ""
            yield failed[1], settings, {}
        else:
            if named := _NAME.match(line):
                waiting, line = named.groups()
            if waiting and (named or "/" in line + waiting) and (figures := _figures(line)):
                yield waiting, settings, figures
                waiting = ""
            elif named and _TIME in line:
                yield waiting, settings, {}


def _figures(text: str) -> dict[str, float]:
    words = found[1].split() if (found := _FIGURES.fullmatch(text)) else []
    try:
        return dict(zip(words[1::2], map(float, words[::2]), strict=True))
    except ValueError:
        return {}


def _processor_counts(names: Collection[str]) -> set[str]:
    """The endings that are GOMAXPROCS. A sub-benchmark's own name can end in "-10" too."""
    endings = {name: "".join(_PROCESSORS.findall(name)) for name in names}
    sure = {ending for name, ending in endings.items() if "/" not in name}
    shared = set(endings.values())
    is_likely = len(shared) == 1 and not all(map(_AMOUNT.search, names))
    return sure or (shared & _USUAL_COUNTS if is_likely else set())


def read_otherwise(name: str, config: Config) -> tuple[str, Config] | None:
    """The other reading of a sub-benchmark that was printed with a number at its end."""
    if not (name.startswith("Benchmark") and "/" in name):
        return None
    options = [option for option in config.options if option[0] != _PROCS]
    if count := config.option(_PROCS):
        return f"{name}-{count}", replace(config, options=tuple(options))
    if not _PROCESSORS.search(name):
        return None
    stem, _, count = name.rpartition("-")
    options.insert(bool(config.option("Package")), (_PROCS, count))
    return stem, replace(config, options=tuple(options))


def misread(measures: Collection[Measure]) -> Iterator[tuple[Measure, Measure]]:
    """Where files read one printed name in two ways: the wrong reading, and the right one."""
    counted = [(m, count) for m in measures if (count := m.config.option(_PROCS))]
    sure = {count for measure, count in counted if "/" not in measure.test}
    for measure, count in counted:
        if other := read_otherwise(measure.test, measure.config):
            whole = measure._replace(test=other[0], config=other[1])
            if whole in measures:
                is_own = count not in sure or measure._replace(test=whole.test) in measures
                yield (measure, whole) if is_own else (whole, measure)


def _results(text: str) -> Iterator[ToolResult]:
    lines = list(_lines(text))
    names = {name for name, _, figures in lines if figures}
    counts = _processor_counts(names) - {""}
    directions = {unit: way == "higher" for unit, way in _DIRECTION.findall(text)}
    last: dict[str, str] | None = None
    for name, settings, figures in lines:
        if settings is not last:
            last, run = settings, _run(settings)
        stem, _, ending = name.rpartition("-")
        # With -cpu 1,4, X/size-4 is printed beside X/size-4-4.
        is_count = ending in counts and f"{name}-{ending}" not in names
        name, processors = (stem, ending) if is_count else (name, "")
        options = (("Package", settings.get("pkg", "")), (_PROCS, processors))
        system, arch = settings.get("goos", ""), settings.get("goarch", "")
        config = Config(
            _SYSTEMS.get(system, system),
            _ARCHITECTURES.get(arch, arch),
            options=tuple(option for option in options if option[1]),
        )
        given = [_TIME]
        if _TIME in figures or not figures:
            size, count = figures.get(ALLOCATED), figures.get(ALLOCATIONS)
            allocation = None if size is None and count is None else Allocation(size, count)
            measure = Measure(name, config, _TIME)
            yield ToolResult(measure, figures.get(_TIME), allocation, run, directions.get(_TIME))
            given += (ALLOCATED, ALLOCATIONS, _THROUGHPUT)
        for unit, value in figures.items():
            if unit not in given:
                measure = Measure(name, config, unit, unit)
                yield ToolResult(measure, value, None, run, directions.get(unit))


def _run(settings: dict[str, str]) -> RunInfo:
    """A setting holds until its next line, so one file may have the runs of many commits."""
    stated = stated_run(settings)
    others = {key: value for key, value in settings.items() if key not in _OWN_SETTINGS}
    return stated._replace(
        date=stated.date or date_in(settings.get("date", "")),
        machine=settings.get("cpu", ""),
        others=tuple(each for each in others.items() if stated_run(dict([each])) == RunInfo()),
        fields=tuple((field_key(key), value) for key, value in settings.items()),
    )


def _read_events(source: ResultText, into: Collector) -> bool:
    if not _EVENT.match(source.text):
        return False
    by_package: dict[str, list[str]] = {}
    for line in source.text.splitlines():
        with suppress(msgspec.DecodeError):  # the compiler's messages are not events
            event = msgspec.json.decode(line, type=_Event)
            by_package.setdefault(event.package, []).append(event.output)
    text = "\n".join(map("".join, by_package.values()))
    return FORMAT.read(ResultText(text, source.file, source.options), into)


FORMAT = console_format("go test", lambda text: medians(_results(text)))
EVENTS_FORMAT = ResultFormat(FORMAT.name, (".json",), _EVENT.match, _read_events)
