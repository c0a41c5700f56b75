"""Kinds of token, and limits that do not look like one."""

import httpx
import pytest

from perftriage.core.desk import Desk, doctor
from perftriage.core.desk.writes import undo
from perftriage.core.desk.writes.apply import connect_outbox
from perftriage.core.errors import LabError
from perftriage.core.github.errors import RefusedError, TimedOutError
from perftriage.core.home import Home
from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache
from tests.support.github import Fault
from tests.support.triage import ISSUES, configure
from tests.support.trickle import IN_HEADERS, trickling


def issues_check(triage):
    return next(check for check in doctor.checks(triage.desk) if check.name == "issues")


@pytest.mark.parametrize(
    ("scopes", "ok", "words"),
    [
        ("gist, repo", True, "write access"),
        ("public_repo", True, "write access"),
        ("read:org, repo:status", False, "`repo` scope"),
        ("", False, "`repo` scope"),
        (None, True, "does not say whether this token can write"),
    ],
)
def test_doctor_tells_the_tokens_rights_from_the_accounts(triage, scopes, ok, words):
    def with_scopes(request):
        reply = triage.github.handle(request)
        reply.headers.update({} if scopes is None else {"X-OAuth-Scopes": scopes})
        return reply

    triage.handle = with_scopes

    check = issues_check(triage)

    assert check.ok == ok and words in check.detail
    assert ("write access" in check.detail) == (words == "write access")


@pytest.mark.parametrize("lose_a_reply", [False, True])
def test_an_apps_token_approves_applies_and_undoes(triage, lose_a_reply):
    triage.github.set_token("test-token", "demo-actions[bot]")
    ref = triage.file("noise")
    assert issues_check(triage).ok
    triage.github.fail(Fault.LOST_REPLY, "POST .*/comments", times=int(lose_a_reply))

    triage.execute(ref)

    closed = triage.github.issue(ref)
    assert not closed.is_open
    assert [comment.author for comment in closed.comments] == ["demo-actions[bot]"]
    triage.execute(undo.undo_plan(triage.desk, str(ref)).plan)
    restored = triage.github.issue(ref)
    assert restored.is_open and restored.comments == ()


def test_a_422_for_writing_too_fast_is_waited_out(triage):
    ref = triage.file("noise")
    triage.github.fail(Fault.SPAM, "POST .*/comments")

    triage.execute(ref)

    refused, again = (w for w in triage.github.writes() if w.path.endswith("/comments"))
    assert (refused.status, again.status) == (422, 201)
    assert again.at - refused.at >= 60
    assert not triage.github.issue(ref).is_open


def test_any_other_422_is_a_refusal_that_names_its_code(triage):
    ref = triage.file("noise")
    refusal = {"message": "Validation Failed", "errors": [{"code": "missing_field"}]}
    triage.handle = lambda request: httpx.Response(422, json=refusal)

    with pytest.raises(RefusedError, match="missing_field"):
        connect_outbox(triage.desk)[1].comment(ref, "Hello")


def test_a_trickle_from_github_or_the_build_cache_ends_in_an_error(triage, monkeypatch):
    monkeypatch.setattr("perftriage.core.github.http._DEADLINE_SECONDS", 0.03)
    monkeypatch.setattr(BuildCache._client, "__defaults__", (0.03,))
    with trickling(IN_HEADERS) as url:
        configure(triage.folder, url)
        with pytest.raises(TimedOutError, match="127.0.0.1.*not complete"):
            Desk(Home.under(triage.folder), clock=triage.clock).github.repository(ISSUES)
        with pytest.raises(LabError, match="build cache.*not complete"):
            BuildCache(url, None, triage.clock).check()
