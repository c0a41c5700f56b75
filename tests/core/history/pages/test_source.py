from contextlib import closing

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.history.pages import source as pages_source
from perftriage.core.history.pages.source import Outages, PageSource
from perftriage.core.history.source import fetch_histories
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import NoHistory, Series
from perftriage.core.sandbox.history_pages import write_page
from perftriage.core.settings.history import HistorySettings
from perftriage.core.units import Quantity
from tests.support.server import serve
from tests.support.trickle import IN_HEADERS, trickling

LAB = "https://lab.invalid"
SERIES = Series((1.0, 2.0), "ns", (0.0, 60.0), ("aa", "bb"), ("cc", "cc"), source="lab page")


def linked(url):
    return FiledTest("A.B", Quantity(1, "ns"), Quantity(2, "ns"), history_url=url)


def bare(history):
    return replace(history, page=None) if isinstance(history, Series) else history


def page(request):
    return httpx.Response(200, html=write_page(SERIES))


class Lab:
    def __init__(self, answer=page, origins=(LAB,), clock=None):
        self.requests = []
        self._answer = answer
        settings = HistorySettings(origins=origins, connections=1)
        self.source = PageSource(settings, httpx.MockTransport(self._handle), clock)

    def _handle(self, request):
        self.requests.append(request)
        return self._answer(request)

    def one(self, url=f"{LAB}/a.html"):
        with closing(self.source):
            return bare(self.source.fetch([linked(url)])[0])


def test_a_page_arrives_over_http_with_its_name_decoded_once_and_no_credentials(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret")
    lab = Lab()
    with (
        serve(httpx.MockTransport(lab._handle)) as url,
        closing(PageSource(HistorySettings(origins=(url,)), None)) as source,
    ):
        found = source.fetch([linked(f"{url}/a b/C(x%3a%20%2541+|).html")] * 2)
    assert list(map(bare, found)) == [SERIES] * 2
    (request,) = lab.requests
    assert request.url.path == "/a b/C(x: %41+|).html"
    assert "authorization" not in request.headers


@pytest.mark.parametrize(
    "url",
    [
        "",
        "https://other.invalid/a.html",
        "https://lab.invalid.other.invalid/a.html",
        "https://lab.invalid@other.invalid/a.html",
        "https://user:word@lab.invalid/a.html",
        "https://lab.invalid:8443/a.html",
        "http://lab.invalid/a.html",
        "https://xn--/\x00",
        "/a.html",
    ],
)
def test_links_are_followed_only_to_configured_origins(url):
    lab = Lab()
    assert isinstance(lab.one(url), NoHistory)
    assert lab.requests == []


@pytest.mark.parametrize(
    ("target", "reason"),
    [("/b.html", None), ("https://other.invalid/b.html", "origins"), ("/a.html", "without end")],
)
def test_redirects_obey_the_origins_too(target, reason):
    def answer(request):
        moved = httpx.Response(302, headers={"location": target})
        return moved if request.url.path == "/a.html" else page(request)

    lab = Lab(answer)
    history = lab.one()
    assert history == SERIES if reason is None else reason in history.reason
    assert {request.url.host for request in lab.requests} == {"lab.invalid"}


def test_another_counter_never_gets_the_default_counters_series():
    test = linked(f"{LAB}/a.html")
    size = replace(test, baseline=Quantity(1, "B"), compare=Quantity(2, "B"))
    with closing(Lab().source) as source:
        histories = source.fetch([test, replace(test, counter="Startup"), size])
    assert [type(history) for history in histories] == [Series, NoHistory, NoHistory]


@pytest.mark.parametrize(
    ("status", "transient"), [(404, False), (403, False), (429, True), (503, True)]
)
def test_only_passing_failures_are_transient(status, transient):
    history = Lab(lambda request: httpx.Response(status, html=write_page(SERIES))).one()
    assert (str(status) in history.reason, history.transient) == (True, transient)


def test_an_endless_page_is_cut_off():
    history = Lab(lambda request: httpx.Response(200, content=iter(lambda: b"x" * 2**20, 0))).one()
    assert "limit of 20 MB" in history.reason


def test_an_unreachable_host_is_left_alone_for_a_while(clock):
    def answer(request):
        raise httpx.ConnectError("refused")

    lab = Lab(answer, clock=clock)
    tests = [linked(f"{LAB}/{number}.html") for number in range(50)]
    with closing(lab.source):
        assert all(history.transient for history in lab.source.fetch(tests))
        assert len(lab.requests) == 3
        clock.sleep(600)
        lab._answer = page
        assert list(map(bare, lab.source.fetch(tests))) == [SERIES] * 50


def test_a_page_that_trickles_is_given_up(monkeypatch):
    monkeypatch.setattr(pages_source, "_LONGEST_DOWNLOAD_SECONDS", 0.05)
    with (
        trickling(IN_HEADERS) as url,
        closing(PageSource(HistorySettings(origins=(url,)), None)) as source,
    ):
        (history,) = source.fetch([linked(f"{url}/a.html")])
    assert history.transient and "cannot be reached" in history.reason


def test_one_slow_page_does_not_cost_a_host_that_answers_others(clock):
    outages = Outages(clock)
    before = outages.replies("lab")
    outages.record_reply("lab")
    outages.record_timeout("lab", before)
    assert not outages.is_down("lab")
    outages.record_timeout("lab", outages.replies("lab"))
    clock.sleep(86400)
    assert outages.is_down("lab")


def test_an_old_link_is_tried_on_the_new_host():
    old, new = "https://demo.blob.core.windows.net", "https://demo.z1.web.core.windows.net"
    lab = Lab(lambda r: httpx.Response(409) if ".blob." in r.url.host else page(r), (new, old))
    assert lab.one(f"{old}/a.html") == SERIES


def test_the_first_source_that_has_a_series_wins():
    first = Lab(lambda r: page(r) if r.url.path == "/a" else httpx.Response(503))
    second = Lab(lambda r: page(r) if r.url.path == "/b" else httpx.Response(404))
    with closing(first.source), closing(second.source):
        tests = [linked(f"{LAB}/{name}") for name in "abc"]
        a, b, c = fetch_histories([first.source, second.source], tests)
    assert bare(a) == bare(b) == SERIES
    assert [request.url.path for request in second.requests] == ["/b", "/c"]
    assert c.transient and "503" in c.reason and "404" in c.reason
    assert "No source" in fetch_histories([], tests)[0].reason
