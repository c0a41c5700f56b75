"""Histories from Azure Data Explorer, with one query for many of an issue's tests."""

import json
import logging
import math
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from perftriage.core.clock import parse_iso
from perftriage.core.errors import AuthError, OfflineError, ServiceError, SettingsError
from perftriage.core.http import checked_token
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import Failure, History, NoHistory, Series
from perftriage.core.secret import Secret
from perftriage.core.settings.history import KustoSettings
from perftriage.core.text import one_line
from perftriage.core.units import NANOSECONDS, canonical_unit

try:
    from azure.kusto.data import ClientRequestProperties, KustoClient, exceptions
    from azure.kusto.data import KustoConnectionStringBuilder as Connection
    from requests import Timeout
except ImportError as error:
    raise SettingsError(
        "history.kusto.cluster is set, but Kusto's library is missing. "
        "Install perftriage with its extra: pip install 'perftriage[kusto]'."
    ) from error

logging.getLogger("azure").addHandler(logging.NullHandler())  # or it warns over the console

_VARIABLE = "KUSTO_TOKEN"
_SIGN_IN = f"Run `az login`, or set {_VARIABLE}."
_TESTS_IN_A_QUERY = 20  # each brings all the configurations of its queue, and 64 MB is the limit
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_MESSAGE = 200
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


class _TooLargeError(ServiceError):
    """The result passed Kusto's limit on rows or bytes."""


class KustoSource:
    def __init__(self, settings: KustoSettings, queues: Queues) -> None:
        self._settings = settings
        self._queues = queues
        self._batch_size = _TESTS_IN_A_QUERY
        self._given_up = ""  # why: no sign-in, or a cluster that hangs, is slow to find out again
        self._client: KustoClient | None = None
        self._lock = threading.Lock()

    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        found: list[History] = []
        while batch := tests[len(found) : len(found) + self._batch_size]:
            try:
                found += self._fetch_batch(batch)
            except _TooLargeError as error:
                if len(batch) == 1:
                    found.append(NoHistory(str(error), failure=Failure.REFUSED))
                else:
                    self._batch_size = len(batch) // 2
            except ServiceError as error:
                found += [NoHistory(str(error), transient=True)] * len(batch)
        return found

    def close(self) -> None:
        if self._client:
            self._client.close()  # type: ignore[no-untyped-call]

    def _fetch_batch(self, tests: Sequence[FiledTest]) -> list[History]:
        asked = [test for test in tests if test.config.queue]
        rows = self._query(asked) if asked else []
        by_name: defaultdict[str, list[_Row]] = defaultdict(list)
        try:
            for row in msgspec.convert(rows, list[_Row], strict=False):
                by_name[row.test].append(row)
            return [_history(t, by_name[t.name], self._settings.days, self._queues) for t in tests]
        except (ValueError, RecursionError) as error:
            raise ServiceError(
                "Kusto's rows are not benchmark results. Check history.kusto.table."
            ) from error

    def _query(self, tests: Sequence[FiledTest]) -> list[dict[str, Any]]:
        """The rows by column name. Part of a result is a failure: it may lack the step."""
        if self._given_up:
            raise ServiceError(self._given_up)
        settings, properties = self._settings, ClientRequestProperties()  # type: ignore[no-untyped-call]
        properties.set_option("request_readonly", True)
        properties.set_option("results_error_reporting_placement", "in_data")  # where it is read
        for name, value in {
            "Tests": json.dumps(sorted({test.name for test in tests})),
            "Counters": json.dumps(sorted({test.counter for test in tests})),
            "Queues": json.dumps(sorted({_queue(test, self._queues) for test in tests})),
            "Branch": settings.branch,
            "Days": f"long({settings.days})",
        }.items():
            properties.set_parameter(name, value)
        with self._lock:
            client = self._client = self._client or _connect(settings.cluster)
        try:
            reply = client.execute_query(
                settings.database, _QUERY.format(table=settings.table), properties
            )
            if failures := reply.get_exceptions():
                raise exceptions.KustoServiceError(failures[0].partition("Description:")[2])
            table = reply.primary_results[0]
            names = [column.column_name for column in table.columns]
            return [dict(zip(names, row, strict=True)) for row in table.raw_rows]
        except exceptions.KustoError as error:
            raise self._explain(error) from None
        except (LookupError, TypeError, ValueError) as error:
            raise ServiceError("The reply is not Kusto's. Check history.kusto.cluster.") from error

    def _explain(self, error: exceptions.KustoError) -> ServiceError:
        settings = self._settings
        status = getattr(getattr(error, "http_response", None), "status_code", None)
        if isinstance(error, exceptions.KustoNetworkError):
            problem = (
                f"Cannot reach {settings.cluster}. Check the network and history.kusto.cluster."
            )
            if isinstance(error.__cause__, Timeout):
                self._given_up = problem
            return OfflineError(problem)
        if isinstance(error, exceptions.KustoAuthenticationError) or status in (401, 403):
            self._given_up = (
                f"There is no token that may read {settings.database} in Kusto. {_SIGN_IN}"
            )
            return AuthError(self._given_up)
        if "E_QUERY_RESULT_SET_TOO_LARGE" in str(error):
            return _TooLargeError(
                "The test's results pass Kusto's limit. Lower history.kusto.days."
            )
        cause = one_line(str(error)[:_LONGEST_MESSAGE]).rstrip(" .:")
        return ServiceError(f"Kusto's query failed: {cause}. Sync again, or check [history.kusto].")


def _connect(cluster: str) -> KustoClient:
    if not cluster.startswith("https:") and urlsplit(cluster).hostname not in _LOOPBACK:
        raise AuthError("A token is sent only over https. Change history.kusto.cluster.")
    if token := checked_token(Secret(os.environ.get(_VARIABLE, "").strip()), _VARIABLE):
        return KustoClient(Connection.with_token_provider(cluster, token.reveal))
    return KustoClient(Connection.with_az_cli_authentication(cluster))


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
