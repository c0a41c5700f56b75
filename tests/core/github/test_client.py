import logging
import re
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.writes.apply import connect_outbox
from perftriage.core.errors import (
    AuthError,
    NotFoundError,
    OfflineError,
    RateLimitError,
    ServiceError,
)
from perftriage.core.github.errors import ReadOnlyError, RedirectedError
from perftriage.core.github.http import GitHubSession, find_token
from perftriage.core.home import Home
from perftriage.core.model.issue import Issue, IssueRef
from tests.support.github import ControlledGitHub, Fault, RateLimits
from tests.support.triage import API, CODE, ISSUES, configure

TOKEN = "token-0123456789"
ELSEWHERE = "http://127.0.0.1:10"


@pytest.fixture
def simulated(tmp_path, clock):
    github = ControlledGitHub(tmp_path / "github.sqlite", clock)
    github.add_repo(ISSUES)
    return github


@pytest.fixture
def desk_on(home_dir, clock, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setenv("PATH", "")

    def open_desk(handler, api_url=API, simulated=False, **options):
        configure(home_dir, api_url)
        home = Home.under(home_dir, simulated)
        return Desk(home, clock=clock, transport=httpx.MockTransport(handler), **options)

    return open_desk


@pytest.fixture
def github(desk_on, simulated):
    return desk_on(simulated.handle).github


def numbers(github, **options):
    return [issue.number for page in github.issue_pages(ISSUES, **options) for issue in page]


def test_cursors_reach_past_the_page_limit_and_an_unchanged_listing_is_all_304(github, simulated):
    simulated.add_issues(ISSUES, (Issue("", "Title", "") for _ in range(1150)))
    simulated.add_pull(ISSUES, 2000)
    assert numbers(github, state="all") == list(range(1150, 0, -1))
    simulated.edit(IssueRef(ISSUES, 1), title="Changed")
    *_, last = github.issue_pages(ISSUES, state="all")
    assert last[-1].title == "Changed"
    assert [request.status for request in simulated.requests()[12:]] == [304] * 11 + [200]
    with pytest.raises(ServiceError, match="422"):
        github.get_json(f"repos/{ISSUES}/issues", {"page": 11, "per_page": 100})


def test_a_full_last_page_that_gains_a_successor_hides_nothing(github, simulated):
    simulated.add_issues(ISSUES, (Issue("", "Title", "", is_open=i > 0) for i in range(101)))
    assert len(numbers(github)) == 100
    simulated.edit(IssueRef(ISSUES, 1), is_open=True)
    assert len(numbers(github)) == 101


def test_filters(github, simulated, clock):
    old = simulated.add_issue(ISSUES, "Old", labels=["a", "b"])
    clock.sleep(100)
    new = simulated.add_issue(ISSUES, "New", labels=["a"])
    simulated.edit(new, is_open=False)
    assert numbers(github, state="all", since=clock.now()) == [new.number]
    assert numbers(github, state="all", labels=["a", "b"]) == numbers(github) == [old.number]


def test_a_transfer_is_followed_by_reads_and_never_by_writes(desk_on, github, simulated):
    ref = simulated.add_issue(ISSUES, "Title")
    for number in range(101):
        simulated.add_comment(ref, "demo-dev", str(number))
    moved = simulated.transfer(ref, CODE)
    assert github.issue(ref).ref == moved and len(github.comments(moved)) == 101
    with pytest.raises(RedirectedError):
        connect_outbox(desk_on(simulated.handle))[1].comment(ref, "Hello")


def test_a_renamed_repository_is_not_a_transfer(desk_on):
    def handle(request):
        if ISSUES in request.url.path:
            moved = request.url.path.replace(f"repos/{ISSUES}", "repositories/7")
            return httpx.Response(301, headers={"Location": moved})
        both = {"number": 5, "repository_url": f"{API}/repos/new/name", "full_name": "new/name"}
        return httpx.Response(200, json=both)

    assert desk_on(handle).github.issue(IssueRef(ISSUES, 5)).key == f"{ISSUES}#5"


def test_one_malformed_item_hides_no_other(desk_on):
    page = (
        rb'[null, {"title": "no number"}, {"number": 1}, {"number": 2, "title": "half \ud800",'
        rb' "body": null, "user": null, "labels": ["a", {"name": "b"}, 3], "created_at": "soon"}]'
    )
    github, problems = desk_on(lambda request: httpx.Response(200, content=page)).github, []
    ((bare, odd),) = github.issue_pages(ISSUES, on_problem=problems.append)
    assert bare.is_open and (odd.title, odd.body, odd.labels) == ("half \ufffd", "", ("a", "b"))
    assert len(problems) == 1


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (200, {"Link": f'<{ELSEWHERE}/next>; rel="next"'}),
        (301, {"Location": f"{ELSEWHERE}/moved"}),
        (301, {"Location": API}),
        (301, {"Location": ""}),
        (200, {"Link": f'<{API}/again>; rel="next"'}),
    ],
)
def test_links_lead_neither_away_nor_round_in_circles(desk_on, status, headers):
    def handle(request):
        assert request.url.port == 9
        return httpx.Response(status, json=[], headers=headers)

    with pytest.raises(ServiceError):
        numbers(desk_on(handle).github)


@pytest.mark.parametrize(
    ("arrange", "error", "words"),
    [
        (lambda github: github.set_token(TOKEN, None), AuthError, "refused the token.*GH_TOKEN"),
        (lambda github: github.fail(Fault.OFFLINE), OfflineError, "Cannot reach 127.0.0.1"),
        (lambda github: github.fail(Fault.RATE_LIMIT, seconds=42), RateLimitError, "in 42s"),
        (
            lambda github: github.set_limits(RateLimits(requests_per_hour=0)),
            RateLimitError,
            "in 60m",
        ),
        (lambda github: github.fail(Fault.BAD_GATEWAY, times=3), ServiceError, "502"),
        (lambda github: None, NotFoundError, "demo/missing was not found"),
    ],
)
def test_a_failure_is_one_line_without_the_token(github, simulated, caplog, arrange, error, words):
    arrange(simulated)
    with caplog.at_level(logging.DEBUG), pytest.raises(error, match=words) as caught:
        github.labels("demo/missing")
    crash = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    assert "\n" not in str(caught.value)
    assert TOKEN not in "".join(crash.format()) + caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        httpx.Response(200, html="<p>Sign in to the hotel's network</p>"),
        httpx.Response(200, json={"not": "a list"}),
        httpx.Response(403, json={"message": f"Bad\n\x1b[2J {TOKEN}"}),
        httpx.Response(418, json=[]),
    ],
)
def test_an_odd_reply_is_one_clean_line(desk_on, reply):
    with pytest.raises(ServiceError) as caught:
        numbers(desk_on(lambda request: reply).github)
    assert str(caught.value).isprintable() and TOKEN not in str(caught.value)


def test_reads_outlast_a_502_and_do_not_press_on_against_a_limit(github, simulated, clock):
    simulated.fail(Fault.BAD_GATEWAY, times=2)
    simulated.fail(Fault.RATE_LIMIT, skip=1)
    assert numbers(github) == []
    for _ in range(2):
        with pytest.raises(RateLimitError):
            numbers(github)
    assert len(simulated.requests()) == 4
    clock.sleep(5)
    assert numbers(github) == []


def test_only_the_outbox_of_a_writable_desk_can_write(desk_on, simulated, clock):
    ref = simulated.add_issue(ISSUES, "Title")
    with pytest.raises(ReadOnlyError):
        connect_outbox(desk_on(simulated.handle, read_only=True))[1].comment(ref, "Hello")
    with pytest.raises(ReadOnlyError):
        GitHubSession(API, lambda: None, simulated.transport(), clock).write(
            "POST", f"{API}/graphql"
        )
    assert simulated.requests() == []


def test_nothing_but_the_outbox_gets_hold_of_a_writer():
    root = Path(__file__).parents[3]
    sources = [*root.glob("core/**/*.py"), *root.glob("tui/**/*.py")]
    ways = re.compile(r"github\.writer|connect_outbox|writable=")
    holders = {path.name for path in sources if ways.search(path.read_text(encoding="utf-8"))}
    assert holders == {"__init__.py", "apply.py", "handlers.py"}


def test_reading_needs_no_token(desk_on, simulated, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    github = desk_on(simulated.handle).github
    assert numbers(github) == [] and not github.has_token and github.permissions(ISSUES) is None
    with pytest.raises(AuthError, match="no GitHub token"):
        github.login()


def test_headers_and_the_simulated_token(desk_on):
    seen = []
    for simulated in (False, True):
        desk = desk_on(
            lambda r: seen.append(r.headers) or httpx.Response(200, json=[]), API, simulated
        )
        numbers(desk.github)
    assert seen[0]["authorization"] == f"Bearer {TOKEN}" and TOKEN not in seen[1]["authorization"]
    assert seen[0]["x-github-api-version"] == "2022-11-28"


def test_enterprise_server_has_its_own_graphql_address(desk_on, simulated):
    ref, paths = simulated.add_issue(ISSUES, "Title"), []
    simulated.add_repo(CODE)
    desk = desk_on(lambda r: paths.append(r.url.path) or simulated.handle(r), f"{API}/api/v3/")
    github, writer = connect_outbox(desk)
    moved = writer.transfer(github.issue(ref).node_id, CODE, github.repository(CODE).node_id)
    assert paths[-1] == "/api/graphql" and github.issue(ref).ref == moved


def test_threads_share_a_client(github, simulated):
    refs = simulated.add_issues(ISSUES, (Issue("", "Title", "") for _ in range(40)))
    with ThreadPoolExecutor(8) as pool:
        assert [issue.ref for issue in pool.map(github.issue, refs)] == refs


def test_tokens_are_found_in_the_order_that_gh_uses(tmp_path, monkeypatch):
    hosted, enterprise = "https://api.demo.ghe.com", "https://git.invalid/api/v3"

    def found():
        return tuple(token and token.reveal() for token in map(find_token, (hosted, enterprise)))

    monkeypatch.setenv("PATH", str(tmp_path))
    assert found() == (None, None)
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$4"\n')
    (tmp_path / "gh").chmod(0o755)
    assert found() == ("demo.ghe.com", "git.invalid")
    monkeypatch.setenv("GITHUB_TOKEN", "second")
    assert found() == ("second", "git.invalid")
    (tmp_path / "gh").write_text("#!/bin/sh\nexit 1\n")
    assert found() == ("second", "second")
    monkeypatch.setenv("GH_TOKEN", " first\n")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "ours")
    assert found() == ("first", "ours")
    monkeypatch.setenv("GH_TOKEN", "two\nlines")
    with pytest.raises(AuthError, match="GH_TOKEN") as caught:
        found()
    assert "lines" not in str(caught.value)


def test_a_rate_limit_is_timed_by_githubs_clock(desk_on):
    headers = {
        "date": "Thu, 01 Jan 2099 00:00:00 GMT",
        "x-ratelimit-remaining": "0",
        "x-ratelimit-reset": str(4070908800 + 600),
    }
    desk = desk_on(lambda request: httpx.Response(403, headers=headers, json={}))

    with pytest.raises(RateLimitError, match="Try again in 10m"):
        desk.github.login()
