"""Microsoft's library, against a simulated cluster on loopback."""

import importlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import requests
from msgspec.structs import replace

from perftriage.core.clock import format_iso
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.histories import history_sources
from perftriage.core.errors import SettingsError
from perftriage.core.history.kusto import KustoSource
from perftriage.core.home import Home
from perftriage.core.model.filing import Config, FiledTest
from perftriage.core.settings.history import KustoSettings
from perftriage.core.units import Quantity
from tests.support.results import day, sha, write
from tests.support.server import serve

QUEUE = "Ubuntu.2204.Arm64.Perf"
OPTIONS = {"CompilationMode": "Tiered", "RunKind": "micro"}
CONFIG = Config(
    "ubuntu", "arm64", "AmpereUbuntu", (("CompilationMode", "tiered"), ("RunKind", "micro"))
)
STATUS = ["Level", "ClientRequestId", "Payload"]
FAILURE = {
    "error": {"code": "LimitsExceeded", "message": "Failed.", "@message": "Too many records."}
}


def filed(name="A.B", **changes):
    return replace(FiledTest(name, Quantity(1, "ns"), Quantity(2, "ns"), config=CONFIG), **changes)


def table(kind, names, rows):
    columns = [{"ColumnName": name, "ColumnType": "dynamic"} for name in names]
    return {"FrameType": "DataTable", "TableKind": kind, "Columns": columns, "Rows": rows}


class Cluster:
    """Holds rows, and selects them by the request's parameters. It does not run KQL."""

    def __init__(self):
        self.rows, self.requests, self.url, self.instead = [], [], "", None
        self.spoil = lambda frames: None

    def add(self, index, value, test="A.B", **columns):
        row = {"Test": test, "Counter": "Duration", "IsDefault": True, "Queue": QUEUE}
        row |= {"Arch": "arm64", "Options": OPTIONS, "Build": "1.1", "Time": format_iso(day(index))}
        row |= {"Value": value, "Unit": "", "Commit": sha(index), "Harness": ""}
        self.rows.append(row | columns)

    def handle(self, request):
        if request.url.path.endswith("/auth/metadata"):
            return httpx.Response(404)
        self.requests.append(request)
        if self.instead:
            return self.instead(request)
        if request.headers["Authorization"] != "Bearer sesame":
            return httpx.Response(401)
        asked = json.loads(json.loads(request.content)["properties"])["Parameters"]
        tests, queues = json.loads(asked["Tests"]), json.loads(asked["Queues"])
        rows = [row for row in self.rows if row["Test"] in tests and row["Queue"] in queues]
        frames = [
            {"FrameType": "DataSetHeader"},
            table("QueryProperties", ["Value"], [[1]]),
            table("PrimaryResult", self.rows[0], [list(row.values()) for row in rows]),
            table("QueryCompletionInformation", STATUS, [[4, "id", "Query completed"]]),
            {"FrameType": "DataSetCompletion", "HasErrors": False},
        ]
        self.spoil(frames)
        return httpx.Response(200, json=frames)

    def source(self, queues=(), **settings):
        own = KustoSettings(**{"cluster": self.url} | settings)
        return KustoSource(own, {"AmpereUbuntu": QUEUE} | dict(queues))


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("KUSTO_TOKEN", "sesame\n")
    cluster = Cluster()
    cluster.add(1, 11.0)
    cluster.add(0, 10.0)
    with serve(httpx.MockTransport(cluster.handle)) as cluster.url:
        yield cluster


def test_one_request_serves_all_tests_and_names_are_never_query_text(cluster):
    odd = 'C<T>.D(x: "\'); Other | take 1 //\\")'
    cluster.add(0, 5.0, odd)
    first, second, third = cluster.source().fetch([filed(), filed(odd), filed("Absent")])
    assert (first.values, first.unit, first.source) == ((10, 11), "ns", "Kusto")
    assert (first.commits, first.dates) == ((sha(0), sha(1)), (day(0), day(1)))
    assert second.values == (5,)
    assert "no results" in third.reason and not third.transient
    (request,) = cluster.requests
    assert request.url == f"{cluster.url}/v2/rest/query"
    assert "Other" not in json.loads(request.content)["csl"]


def test_configurations_queues_and_counters_do_not_mix(cluster):
    cluster.add(2, 91.0, Options=OPTIONS | {"PGOType": "nodynamicpgo"})
    cluster.add(3, 92.0, Queue="Other")
    cluster.add(4, 93.0, Arch="x64")
    cluster.add(5, 2.0, Counter="Size", IsDefault=False, Unit="KB")
    cluster.add(6, 12.0, Options=json.dumps(OPTIONS | {"R2RType": ""}))
    other = filed(config=replace(CONFIG, queue="Mine"))
    source = cluster.source(queues={"Mine": "Other"})
    found = source.fetch([filed(), filed(counter="Size"), other])
    assert [series.values for series in found] == [(10, 11, 12), (2048,), (92,)]


def test_the_last_rerun_stands_and_missing_values_are_left_out(cluster):
    cluster.add(1, 13.0, Build="1.10")
    cluster.add(1, 12.0, Build="1.9")
    cluster.add(2, None)
    cluster.add(3, "NaN")
    assert cluster.source().fetch([filed()])[0].values == (10, 13)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: f[2]["Rows"].append({"OneApiErrors": [FAILURE]}), "Too many records"),
        (lambda f: f[3]["Rows"].append([2, "id", "Out of memory"]), "Out of memory"),
        (lambda f: f[2].update(table("PrimaryResult", "x", [[1]])), "not benchmark results"),
        (lambda f: f.pop(2), "not Kusto's"),
        (lambda f: f.append("text"), "not Kusto's"),
    ],
)
def test_a_failure_inside_http_200_gives_no_partial_series(cluster, spoil, cause):
    cluster.spoil = spoil
    (history,) = cluster.source().fetch([filed()])
    assert cause in history.reason and history.transient


def test_a_refused_token_names_the_remedy_and_is_not_sent_again(cluster, monkeypatch):
    monkeypatch.setenv("KUSTO_TOKEN", "hunter2")
    source = cluster.source()
    (reason,) = {source.fetch([filed()])[0].reason for _ in range(3)}
    assert "az login" in reason and "hunter2" not in reason
    assert len(cluster.requests) == 1


def test_the_token_follows_no_redirect_and_no_plain_http(cluster):
    cluster.instead = lambda _: httpx.Response(307, headers={"Location": f"{cluster.url}/other"})
    assert cluster.source().fetch([filed()])[0].transient
    assert "https" in cluster.source(cluster="http://cluster.invalid").fetch([filed()])[0].reason
    assert [request.url.path for request in cluster.requests] == ["/v2/rest/query"]


@pytest.mark.parametrize("status", [200, 429, 502])
def test_a_reply_that_is_cut_short_or_refused_is_worth_asking_again(cluster, status):
    cluster.instead = lambda _: httpx.Response(status, text='[{"FrameType": "DataSetHeader"},')
    assert cluster.source().fetch([filed()])[0].transient


def test_an_outage_is_worth_asking_again(cluster):
    def fail(request):
        raise httpx.ConnectError("down")

    cluster.instead, source = fail, cluster.source()
    (history,) = source.fetch([filed()])
    assert "Cannot reach" in history.reason and history.transient
    cluster.instead = None
    assert source.fetch([filed()])[0].values == (10, 11)


def limited_to(cluster, most_rows):
    message = "Query result set has exceeded the internal limit (E_QUERY_RESULT_SET_TOO_LARGE)."

    def spoil(frames):
        if len(frames[2]["Rows"]) > most_rows:
            failure = {"error": FAILURE["error"] | {"@message": message}}
            frames[2]["Rows"][most_rows:] = [{"OneApiErrors": [failure]}]

    cluster.spoil = spoil


@pytest.mark.parametrize(("most_rows", "queries"), [(20, 3), (6, 2 + 9)])
def test_a_wide_issue_is_asked_for_in_parts_that_fit(cluster, most_rows, queries):
    for number in range(45):
        cluster.add(0, float(number), f"T{number}")
    limited_to(cluster, most_rows)
    found = cluster.source().fetch([filed(f"T{number}") for number in range(45)])
    assert [series.values for series in found] == [(number,) for number in range(45)]
    assert len(cluster.requests) == queries


def test_one_test_over_the_limit_is_not_asked_for_at_every_sync(cluster):
    cluster.add(0, 5.0, "Small")
    limited_to(cluster, 1)
    large, small = cluster.source().fetch([filed(), filed("Small")])
    assert "history.kusto.days" in large.reason and not large.transient
    assert small.values == (5,)


def test_a_cluster_that_hangs_is_waited_for_once(cluster, monkeypatch):
    def hang(session, url, **options):
        cluster.requests.append(url)
        raise requests.ReadTimeout("silence")

    monkeypatch.setattr(requests.Session, "post", hang)
    source = cluster.source()
    assert all(source.fetch([filed()])[0].transient for _ in range(5))
    assert len(cluster.requests) == 1


def test_threads_share_one_source(cluster):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(cluster.source().fetch, [[filed()]] * 8))
    assert {histories[0].values for histories in found} == {(10, 11)}


def test_without_a_token_the_azure_cli_gives_one(cluster, tmp_path, monkeypatch):
    monkeypatch.delenv("KUSTO_TOKEN")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "az login" in cluster.source().fetch([filed()])[0].reason
    answer = json.dumps({"accessToken": "sesame", "expires_on": 2**33})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{answer}'\n")
    (tmp_path / "az").chmod(0o755)
    assert cluster.source().fetch([filed()])[0].values == (10, 11)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.kusto.data", None)
    monkeypatch.delitem(sys.modules, KustoSource.__module__)
    with pytest.raises(SettingsError, match=r"perftriage\[kusto\]"):
        importlib.import_module(KustoSource.__module__)


def test_the_profile_names_the_queues_for_kusto(cluster, home_dir):
    home = Home.under(home_dir)
    write(home.config, f'[history]\nsources = ["kusto"]\nkusto.cluster = "{cluster.url}"\n')
    (source,) = history_sources(Desk(home))
    assert source.fetch([filed()])[0].values == (10, 11)
