"""asv's results: a file for each commit and environment, with units in benchmarks.json."""

import itertools
import math
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import (
    Collector,
    Measure,
    ResultFile,
    RunInfo,
    without_addresses,
)
from perftriage.core.history.files.result_format import (
    ToolResult,
    date_of,
    json_format,
    numbered,
    parse_document,
    shaped,
)
from perftriage.core.model.filing import Config
from perftriage.core.text import read_text

SETTINGS = "asv.conf.json"
CATALOGUE = "benchmarks.json"
COMPANIONS = (SETTINGS, CATALOGUE, "machine.json")
_CATALOGUE_MEGABYTES = 64
_UNITS_BY_PREFIX = {"time": "s", "timeraw": "s", "mem": "B", "peakmem": "B"}


class _File(Struct):
    commit_hash: str
    results: dict[str, Any]
    date: float | None = None  # the commit's
    env_name: str = ""
    params: dict[str, Any] = {}
    result_columns: list[str] = []  # absent from version 1 of the format
    benchmark_version: dict[str, str | None] = {}


class _Result(Struct):
    result: list[float | None] | float | None = None
    params: list[list[Any]] | None = None
    version: str | None = None
    started_at: float | None = None


def recognises(document: Any) -> bool:
    if not (isinstance(document, dict) and {"commit_hash", "results"} <= document.keys()):
        return False
    results = document["results"]
    return "env_name" in document or (
        isinstance(results, dict)
        and all("result" in entry for entry in results.values() if isinstance(entry, dict))
    )


def collect(document: Any, file: ResultFile, into: Collector) -> None:
    report = shaped(document, _File, "the result file")
    options = (("Environment", report.env_name),) if report.env_name else ()
    config = Config(queue=str(report.params.get("machine") or ""), options=options)
    machine = " ".join(
        str(report.params[k]) for k in ("machine", "cpu", "os") if k in report.params
    )
    origin = (("Machine", str(report.params.get("cpu", ""))),)  # not the OS, which is upgraded
    units, date = units_in(file.path.absolute().parent.parent), date_of(report.date)
    for name, entry in report.results.items():
        unit = units.get(name) or _UNITS_BY_PREFIX.get(name.rpartition(".")[2].partition("_")[0])
        try:
            result = shaped(_fields(entry, report.result_columns), _Result, name)
            values = _by_parameters(name, result)
        except InputError as error:
            into.complain(f"{file.path}: {error}")
            continue
        version = result.version or report.benchmark_version.get(name) or ""
        started = result.started_at and result.started_at / 1000
        run = RunInfo(report.commit_hash, date, machine, version, started, origin)
        # Two lambdas differ only in their addresses, so their order has to tell them apart.
        named = [ToolResult(Measure(without_addresses(t), config, unit), v) for t, v in values]
        for measure, value, *_ in numbered(named) if len(named) > 1 else named:
            # NaN marks parameters that the benchmark itself skips.
            if value is None or not math.isnan(value):
                into.add(file, run, measure, value)


def _fields(entry: object, columns: list[str]) -> object:
    if columns and isinstance(entry, list):
        return dict(zip(columns, entry, strict=False))
    return entry if isinstance(entry, dict) else {"result": entry}


def _by_parameters(name: str, result: _Result) -> list[tuple[str, float | None]]:
    if not isinstance(result.result, list):
        return [(name, result.result)]
    axes = result.params or []
    if math.prod(map(len, axes)) != len(result.result):
        raise InputError(f"{name} has more or fewer results than parameters. Run it again.")
    names = (
        f"{name}({', '.join(map(str, choice))})" if choice else name
        for choice in itertools.product(*axes)
    )
    return list(zip(names, result.result, strict=True))


def units_in(folder: Path) -> dict[str, str]:
    catalogue = folder / CATALOGUE
    return _read_units(catalogue, catalogue.stat().st_mtime_ns) if catalogue.is_file() else {}


@lru_cache(maxsize=4)
def _read_units(catalogue: Path, modified: int) -> dict[str, str]:
    try:
        document = parse_document(read_text(catalogue, _CATALOGUE_MEGABYTES))
    except InputError:
        return {}  # asv's naming rule gives the unit of all but tracked values
    entries = document.items() if isinstance(document, dict) else ()
    return {name: str(entry.get("unit") or "") for name, entry in entries if type(entry) is dict}


FORMAT = json_format("asv", ("commit_hash",), recognises, collect)
