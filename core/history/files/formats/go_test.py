"""What `go test -bench` prints, with or without -json."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from perftriage.core.history.files.collector import Collector, Measure, RunInfo
from perftriage.core.history.files.result_format import ResultFormat, ResultText
from perftriage.core.history.files.tool_results import ToolResult, console_format, medians
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation

_SETTING = re.compile(r"(goos|goarch|pkg|cpu|branch): +(\S.*)")
_NAME = re.compile(r"(Benchmark(?![a-z])\S+)(.*)")
_FIGURES = re.compile(r"\s*\d+((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|NaN)\s+[^\s\d]\S*)+)")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S+)")
_PROCESSORS = re.compile(r"(?<=-)\d+$")
_EVENT = re.compile(r'\s*\{"(?:Time|Action)":')
_TIME, _BYTES, _COUNT = "ns/op", "B/op", "allocs/op"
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
            settings = settings | {setting[1]: setting[2]}
        elif failed := _FAILED.search(line):
            waiting = ""
            yield failed[1], settings, {}
        else:
            if named := _NAME.match(line):
                waiting, line = named.groups()
            if waiting and "/" in line + waiting and (figures := _figures(line)):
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


def _processor_counts(names: list[str]) -> set[str]:
    """The endings that are GOMAXPROCS. A sub-benchmark's own name can end in "-10" too."""
    endings = {name: "".join(_PROCESSORS.findall(name)) for name in names}
    sure = {ending for name, ending in endings.items() if "/" not in name}
    return sure or (set(endings.values()) if len(set(endings.values())) == 1 else set())


def _results(text: str) -> Iterator[ToolResult]:
    lines = list(_lines(text))
    counts = _processor_counts([name for name, _, figures in lines if figures]) - {""}
    for name, settings, figures in lines:
        stem, _, ending = name.rpartition("-")
        name, processors = (stem, ending) if ending in counts else (name, "")
        options = (("Package", settings.get("pkg", "")), ("Procs", processors))
        system, arch = settings.get("goos", ""), settings.get("goarch", "")
        config = Config(
            _SYSTEMS.get(system, system),
            _ARCHITECTURES.get(arch, arch),
            options=tuple(option for option in options if option[1]),
        )
        allocation = Allocation(figures[_BYTES], figures.get(_COUNT)) if _BYTES in figures else None
        origin = (("Branch", settings.get("branch", "")),)
        run = RunInfo(machine=settings.get("cpu", ""), origin=origin)
        if _TIME in figures or not figures:
            yield ToolResult(Measure(name, config, _TIME), figures.get(_TIME), allocation, run)
        for unit, value in figures.items():
            if unit not in (_TIME, _BYTES, _COUNT, _THROUGHPUT):
                yield ToolResult(Measure(name, config, unit, unit), value, run=run)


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
