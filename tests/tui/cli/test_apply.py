"""The commands, and real processes, against the simulated GitHub on a real socket."""

import io
import subprocess
import threading
import time

import httpx
import pytest

from perftriage.core.clock import Clock
from perftriage.core.desk.writes import outbox
from perftriage.core.model.plan import Write, WriteKind
from perftriage.core.sandbox.github.api import TRIAGER
from perftriage.core.store.facts import STAGED
from tests.support.commands import PROGRAM
from tests.support.github import Fault
from tests.support.server import serve
from tests.support.triage import ISSUES, Triage, configure, report

PATIENCE = 120


@pytest.fixture
def served(home_dir, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    triage = Triage(home_dir, Clock()).seed()
    with serve(httpx.MockTransport(lambda request: triage.handle(request))) as url:
        configure(home_dir, url, writes_per_minute=6000)
        triage.desk = triage.open_desk()
        yield triage


def test_approve_apply_log_and_undo(served, cli):
    ref = served.file("noise")
    text = served.proposal(ref).steps[0].text
    shown = cli("approve", ref.number, "--yes")
    assert shown.status == 0 and "3 writes" in shown.out
    assert all(line in shown.out for line in text.splitlines())
    assert not served.github.writes()
    assert cli("apply").status == 0 and not served.github.issue(ref).is_open
    assert cli("approve", ref.number, "--yes", "--json").json[0]["outcome"] == "already"
    assert cli("apply", "--json").json == [] and len(served.github.writes()) == 3
    (entry,) = cli("log", "--json").json
    assert (entry["number"], entry["login"], entry["state"]) == (ref.number, TRIAGER, "done")
    assert entry["evidence"] and entry["evidence"] in cli("log", ref.number).out
    assert "cannot be recalled" in cli("undo", ref.number, "--yes").out
    assert cli("undo", ref.number, "--yes").status == 0
    assert not served.github.issue(ref).is_open
    assert cli("apply").status == 0 and served.github.issue(ref).is_open


def test_approve_asks_and_prefers_the_staged_plan(served, cli, monkeypatch):
    ref = served.file("noise")
    plan = served.by_hand(ref, Write(WriteKind.COMMENT, text="My own \x1b[31mwords"))
    STAGED.put(served.desk.journal, plan.key, plan)
    for typed, status, pending in (("", 2, 0), ("\n", 1, 0), ("y\n", 0, 1)):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        outcome = cli("approve", ref.number)
        assert "My own" in outcome.out and "\x1b" not in outcome.out
        assert (outcome.status, outbox.status(served.desk).pending) == (status, pending)
    assert "withdrawn" in cli("undo", ref.number).out
    assert cli("apply").status == 0 and not served.github.writes()


def test_bad_requests_get_one_line(served, cli, tmp_path):
    ref, saved = served.file("regression"), tmp_path / "saved.md"
    saved.write_text("\n\n".join(report("noise", ["Shop.Basket.Add"])[:2]))
    for arguments, status in (
        (("approve", saved, "--yes"), 2),
        (("approve", ref.number, "--yes", "--read-only"), 2),
        (("--read-only", "apply"), 2),
        (("approve", ref.number, "--yes"), 1),
        (("undo", ref.number, "--yes"), 1),
        (("apply", "--landed", ref.number), 2),
    ):
        outcome = cli(*arguments)
        assert (outcome.status, outcome.err.count("\n")) == (status, 1), arguments
    assert not served.github.writes()


def test_apply_exits_0_after_a_skip_and_1_after_a_failure(served, cli):
    skipped, failed = served.file("noise"), served.file("noise")
    served.approve(skipped)
    served.github.edit(skipped, locked=True)
    outcome = cli("apply")
    assert outcome.status == 0 and "Someone locked it" in outcome.out
    served.approve(failed)
    served.github.fail(Fault.FORBIDDEN, "PATCH")
    outcome = cli("apply")
    assert outcome.status == 1 and "close as not planned" in outcome.err
    assert cli("apply", "--give-up", failed.number).status == 0
    assert served.github.issue(failed).is_open


def _each_closed_once(served):
    issues = served.github.issues(ISSUES)
    assert all(not issue.is_open and len(issue.comments) == 1 for issue in issues)
    assert len(served.github.writes()) == 3 * len(issues)


def test_kill_9_and_then_two_processes_at_once(served):
    served.approve(*(served.file("noise") for _ in range(4)))
    landed, killed = threading.Event(), threading.Event()

    def hold_the_reply(request):
        reply = served.github.handle(request)
        if request.method == "POST":
            landed.set()
            killed.wait(PATIENCE)
        return reply

    served.handle = hold_the_reply
    with subprocess.Popen([PROGRAM, "apply"]) as victim:
        try:
            assert landed.wait(PATIENCE) and outbox.status(served.desk).running
        finally:
            victim.kill()
            killed.set()
    assert not outbox.status(served.desk).running
    with subprocess.Popen([PROGRAM, "apply"]) as one, subprocess.Popen([PROGRAM, "apply"]) as two:
        assert (one.wait(PATIENCE), two.wait(PATIENCE)) == (0, 0)
    _each_closed_once(served)


def test_a_detached_executor_empties_the_outbox(served):
    served.approve(served.file("noise"))
    outbox.start(served.desk)
    deadline = time.monotonic() + PATIENCE
    while outbox.status(served.desk) != outbox.OutboxStatus(done=1):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    _each_closed_once(served)
