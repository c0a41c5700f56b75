"""The traps that the outbox's tests rely on meeting."""

import httpx
import pytest

from tests.support.github import ControlledGitHub, Fault
from tests.support.server import serve

REPO = "demo/reports"


@pytest.fixture
def github(tmp_path, clock):
    return ControlledGitHub(tmp_path / "github.sqlite", clock)


@pytest.fixture
def ref(github):
    return github.add_issue(REPO, "Title", labels=["a"])


@pytest.fixture
def http(github, ref):
    with serve(github.transport()) as url:
        headers = {"Authorization": "Bearer any"}
        with httpx.Client(base_url=f"{url}/repos/{REPO}/issues", headers=headers) as client:
            yield client


def test_silent_side_effects_and_no_ops(github, ref, http):
    assert http.post("1/labels", json={"labels": ["typo"]}).status_code == 200
    assert "typo" in github.labels(REPO)
    assert http.post("1/assignees", json={"assignees": ["outsider"]}).json()["assignees"] == []
    http.patch("1", json={"state": "closed", "labels": ["b"]})
    http.patch("1", json={"state": "closed", "state_reason": "not_planned"})
    assert (github.issue(ref).state_reason, github.issue(ref).labels) == ("completed", ("b",))


def test_refusals(github, ref, http):
    assert http.delete("1/labels/absent").status_code == 404
    assert http.post("1/comments", json={"body": "x" * 300_000}).status_code == 422
    github.add_repo(REPO, access="triage")
    github.edit(ref, locked=True)
    assert "locked" in http.post("1/comments", json={"body": "Hello"}).json()["message"]
    assert http.post("1/labels", json={"labels": ["new"]}).status_code == 403
    github.delete(ref)
    assert http.get("1").status_code == 410


def test_a_transfer_drops_labels_and_leaves_a_redirect(github, ref, http):
    github.add_repo("demo/code", bot_label="untriaged")
    before = github.issue(ref)
    github.transfer(ref, "demo/code")
    assert github.issue(ref).labels == ("untriaged",) and github.issue(ref).id != before.id
    assert (http.get("1").status_code, http.get("1/comments").status_code) == (301, 404)
    assert github.issues(REPO) == []


def test_a_late_write_lands_for_every_process(github, ref, http, tmp_path, clock):
    other = ControlledGitHub(tmp_path / "github.sqlite", clock)
    other.fail(Fault.LATE, "POST", seconds=30)
    with pytest.raises(httpx.TransportError):
        http.post("1/comments", json={"body": "Hello"})
    assert other.issue(ref).comments == ()
    clock.sleep(30)
    assert [comment.body for comment in other.issue(ref).comments] == ["Hello"]
    assert [write.status for write in other.writes()] == [None]
