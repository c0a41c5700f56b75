import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.clock import format_iso
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.histories import history_sources
from perftriage.core.errors import AuthError
from perftriage.core.history.kusto.source import KustoSource
from perftriage.core.history.kusto.token import find_token
from perftriage.core.home import Home
from perftriage.core.model.filing import Config, FiledTest
from perftriage.core.secret import Secret
from perftriage.core.settings.history import KustoSettings
from perftriage.core.units import Quantity
from tests.support.results import day, sha, write

CLUSTER = "https://cluster.example"
QUEUE = "Ubuntu.2204.Arm64.Perf"
OPTIONS = {"CompilationMode": "Tiered", "RunKind": "micro"}
CONFIG = Config(
    "ubuntu", "arm64", "AmpereUbuntu", (("CompilationMode", "tiered"), ("RunKind", "micro"))
)
FAILURE = {"error": {"code": "LimitsExceeded", "@message": "Too many records."}}


def filed(name="A.B", **changes):
    return replace(FiledTest(name, Quantity(1, "ns"), Quantity(2, "ns"), config=CONFIG), **changes)


class Cluster:
    """Holds rows, and selects them by the request's parameters. It does not run KQL."""

    def __init__(self):
        self.rows, self.requests, self.tokens_given = [], [], 0
        self.spoil = lambda frames: None

    def add(self, index, value, test="A.B", **columns):
        row = {"Test": test, "Counter": "Duration", "IsDefault": True, "Queue": QUEUE}
        row |= {"Arch": "arm64", "Options": OPTIONS, "Build": "1.1", "Time": format_iso(day(index))}
        row |= {"Value": value, "Unit": "", "Commit": sha(index), "Harness": ""}
        self.rows.append(row | columns)

    def handle(self, request):
        self.requests.append(request)
        if request.headers["Authorization"] != "Bearer sesame":
            return httpx.Response(401)
        asked = json.loads(json.loads(request.content)["properties"])["Parameters"]
        tests, queues = json.loads(asked["Tests"]), json.loads(asked["Queues"])
        rows = [row for row in self.rows if row["Test"] in tests and row["Queue"] in queues]
        frames = [
            {"FrameType": "DataSetHeader"},
            {"FrameType": "DataTable", "TableKind": "QueryProperties", "Rows": [[1]]},
            {
                "FrameType": "DataTable",
                "TableKind": "PrimaryResult",
                "Columns": [{"ColumnName": name} for name in self.rows[0]],
                "Rows": [list(row.values()) for row in rows],
            },
            {"FrameType": "DataSetCompletion", "HasErrors": False},
        ]
        self.spoil(frames)
        return httpx.Response(200, json=frames)

    def source(self, token="sesame", handle=None, queues=(), **settings):
        def give(cluster):
            self.tokens_given += 1
            return Secret(token)

        transport = httpx.MockTransport(handle or self.handle)
        own = KustoSettings(**{"cluster": CLUSTER} | settings)
        return KustoSource(own, {"AmpereUbuntu": QUEUE} | dict(queues), transport, give)


@pytest.fixture
def cluster():
    cluster = Cluster()
    cluster.add(1, 11.0)
    cluster.add(0, 10.0)
    return cluster


def test_one_request_serves_all_tests_and_names_are_never_query_text(cluster):
    odd = 'C<T>.D(x: "\'); Other | take 1 //\\")'
    cluster.add(0, 5.0, odd)
    first, second, third = cluster.source().fetch([filed(), filed(odd), filed("Absent")])
    assert (first.values, first.unit, first.source) == ((10, 11), "ns", "Kusto")
    assert (first.commits, first.dates) == ((sha(0), sha(1)), (day(0), day(1)))
    assert second.values == (5,)
    assert "no results" in third.reason and not third.transient
    (request,) = cluster.requests
    assert request.url == f"{CLUSTER}/v2/rest/query"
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
        (lambda f: f[3].update(HasErrors=True, OneApiErrors=[FAILURE]), "Too many records"),
        (lambda f: f[3].update(Cancelled=True), "did not finish"),
        (lambda f: f.pop(), "cut short"),
        (lambda f: f[2].update(Columns=[{"ColumnName": "x"}]), "not benchmark results"),
        (lambda f: f.append("text"), "not Kusto's"),
    ],
)
def test_a_failure_inside_http_200_gives_no_partial_series(cluster, spoil, cause):
    cluster.spoil = spoil
    (history,) = cluster.source().fetch([filed()])
    assert cause in history.reason and history.transient


def test_a_refused_token_names_the_remedy_and_not_itself(cluster):
    (history,) = cluster.source(token="hunter2").fetch([filed()])
    assert "az login" in history.reason and "hunter2" not in history.reason


def test_the_token_follows_no_redirect_and_no_plain_http(cluster):
    def redirect(request):
        cluster.requests.append(request)
        return httpx.Response(307, headers={"Location": "https://elsewhere.example/"})

    assert "307" in cluster.source(handle=redirect).fetch([filed()])[0].reason
    assert "https" in cluster.source(cluster="http://cluster.example").fetch([filed()])[0].reason
    assert [str(request.url) for request in cluster.requests] == [f"{CLUSTER}/v2/rest/query"]


def test_an_outage_is_worth_asking_again(cluster):
    def fail(request):
        raise httpx.ConnectError("down")

    (history,) = cluster.source(handle=fail).fetch([filed()])
    assert "Cannot reach" in history.reason and history.transient


def limited_to(cluster, most_rows):
    message = "Query result set has exceeded the internal limit (E_QUERY_RESULT_SET_TOO_LARGE)."

    def spoil(frames):
        if len(frames[2]["Rows"]) > most_rows:
            frames[2]["Rows"][most_rows:] = [{"OneApiErrors": [{"error": {"@message": message}}]}]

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


def test_an_expired_token_is_renewed(cluster):
    tokens = iter(["expired", "sesame"])
    transport, settings = httpx.MockTransport(cluster.handle), KustoSettings(cluster=CLUSTER)
    queues = {"AmpereUbuntu": QUEUE}
    source = KustoSource(settings, queues, transport, lambda _: Secret(next(tokens)))
    assert [source.fetch([filed()])[0].values for _ in range(2)] == [(10, 11)] * 2
    assert len(cluster.requests) == 3


def test_a_token_that_never_works_is_renewed_only_once(cluster):
    source = cluster.source(token="wrong")
    assert all("az login" in source.fetch([filed()])[0].reason for _ in range(5))
    assert cluster.tokens_given == 2


def test_a_cluster_that_hangs_is_waited_for_once(cluster):
    def hang(request):
        cluster.requests.append(request)
        raise httpx.ReadTimeout("silence")

    source = cluster.source(handle=hang)
    assert all(source.fetch([filed()])[0].transient for _ in range(5))
    assert len(cluster.requests) == 1


def test_threads_share_one_token(cluster):
    source = cluster.source()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(source.fetch, [[filed()]] * 8))
    assert {histories[0].values for histories in found} == {(10, 11)}
    assert cluster.tokens_given == 1


def test_the_token_comes_from_the_environment_and_then_the_azure_cli(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AuthError, match="az login"):
        find_token(CLUSTER)
    (tmp_path / "az").write_text('#!/bin/sh\necho "for-$4"\n')
    (tmp_path / "az").chmod(0o755)
    assert find_token(CLUSTER).reveal() == f"for-{CLUSTER}"
    monkeypatch.setenv("KUSTO_TOKEN", "given\n")
    assert find_token(CLUSTER).reveal() == "given"


def test_the_profile_names_the_queues_for_kusto(cluster, home_dir, monkeypatch):
    monkeypatch.setenv("KUSTO_TOKEN", "sesame")
    home = Home.under(home_dir)
    write(home.config, f'[history]\nsources = ["kusto"]\nkusto.cluster = "{CLUSTER}"\n')
    (source,) = history_sources(Desk(home, transport=httpx.MockTransport(cluster.handle)))
    assert source.fetch([filed()])[0].values == (10, 11)
