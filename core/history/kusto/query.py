"""The one query for an issue's tests, and the sorting of its rows into a series for each."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from perftriage.core.clock import parse_iso
from perftriage.core.errors import ServiceError
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.settings.history import KustoSettings
from perftriage.core.units import NANOSECONDS, canonical_unit

# Only the table's name, a plain word from the settings, is ever put into this text. Columns that
# the lab is not known to have are read with column_ifexists.
_QUERY = """\
declare query_parameters(
    Tests:string, Counters:string, Queues:string, Branch:string, Days:long);
['{table}']
| where BuildTimeStamp > ago(Days * 1d) and BuildBranch == Branch
| where TestName in (todynamic(Tests)) and RunQueue in~ (todynamic(Queues))
| extend Counter = tostring(column_ifexists("TestCounterName", ""))
| where TestCounterDefaultCounter or Counter in (todynamic(Counters))
| project Test = TestName, Counter, IsDefault = TestCounterDefaultCounter, Queue = RunQueue,
    Arch = BuildArchitecture, Options = RunConfigurations, Build = tostring(BuildName),
    Time = BuildTimeStamp, Value = TestCounterResultAverage,
    Unit = column_ifexists("TestCounterMetricName", ""),
    Commit = column_ifexists("BuildGitHash", ""),
    Harness = column_ifexists("RunPerfRepoHash", "")
"""
Queues = Mapping[str, str]  # the table names a queue as Helix does, and an issue by a short name


class _Row(Struct, frozen=True, rename="pascal"):
    test: str
    counter: str
    is_default: bool | None
    queue: str
    arch: str
    options: dict[str, Any] | str | None  # a dynamic value may arrive as JSON text
    build: str
    time: str
    value: float | None
    unit: str
    commit: str
    harness: str


def request_body(
    tests: Sequence[FiledTest], settings: KustoSettings, queues: Queues
) -> dict[str, str]:
    parameters = {
        "Tests": json.dumps(sorted({test.name for test in tests})),
        "Counters": json.dumps(sorted({test.counter for test in tests})),
        "Queues": json.dumps(sorted({_queue(test, queues) for test in tests})),
        "Branch": settings.branch,
        "Days": f"long({settings.days})",
    }
    return {
        "db": settings.database,
        "csl": _QUERY.format(table=settings.table),
        "properties": json.dumps({"Options": {}, "Parameters": parameters}),
    }


def histories_from(
    rows: list[dict[str, Any]], tests: Sequence[FiledTest], days: int, queues: Queues
) -> list[History]:
    by_name: defaultdict[str, list[_Row]] = defaultdict(list)
    try:
        for row in msgspec.convert(rows, list[_Row], strict=False):
            by_name[row.test].append(row)
        return [_history(test, by_name[test.name], days, queues) for test in tests]
    except (ValueError, RecursionError) as error:
        raise ServiceError(
            "Kusto's rows are not benchmark results. Check history.kusto.table."
        ) from error


def _queue(test: FiledTest, queues: Queues) -> str:
    return queues.get(test.config.queue, test.config.queue)


def _normal(options: Iterable[tuple[str, object]]) -> set[tuple[str, str]]:
    return {
        (name.lower(), str(value).lower()) for name, value in options if value not in ("", None)
    }


def _options(row: _Row) -> set[tuple[str, str]]:
    bag = row.options or {}
    return _normal((msgspec.json.decode(bag, type=dict) if isinstance(bag, str) else bag).items())


def _history(test: FiledTest, rows: list[_Row], days: int, queues: Queues) -> History:
    if not test.config.queue:
        return NoHistory("The issue names no queue to look up in Kusto.")
    queue, options = _queue(test, queues), _normal(test.config.options)
    own = [
        row
        for row in rows
        if (row.counter == test.counter if test.counter else row.is_default)
        and row.queue.lower() == queue.lower()
        and test.config.arch.lower() in ("", row.arch.lower())
        # Exactly these options: one more, such as a PGO setting, is another configuration.
        and _options(row) == options
    ]
    # Of a build's reruns, the last one stands.
    points = {
        parse_iso(row.time): (row, row.value)
        for row in sorted(own, key=lambda row: (len(row.build), row.build))
        if row.value is not None and math.isfinite(row.value)
    }
    if not points:
        return NoHistory(
            f"Kusto has no results for this test and configuration on {queue} in the last "
            f"{days} days. Check lab.helix.queues and history.kusto.days."
        )
    return _series(test, points)


def _series(test: FiledTest, points: dict[float, tuple[_Row, float]]) -> Series:
    dates = tuple(sorted(points))
    rows, values = zip(*(points[date] for date in dates), strict=True)
    # The lab's default counter is a duration in ns.
    is_duration = not test.counter and test.compare.unit == NANOSECONDS
    units = [canonical_unit(row.unit or (NANOSECONDS if is_duration else None)) for row in rows]
    commits, harness = tuple(row.commit for row in rows), tuple(row.harness for row in rows)
    return Series(
        values=tuple(value * factor for value, (_, factor) in zip(values, units, strict=True)),
        unit=units[-1][0],
        dates=dates,
        commits=commits if any(commits) else (),
        harness_commits=harness if any(harness) else (),
        higher_is_better=test.higher_is_better,
        source="Kusto",
    )
