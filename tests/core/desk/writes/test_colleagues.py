"""Triagers who close the same issue end with one comment, and with nothing left to do."""

import pytest

from perftriage.core.desk import audit
from perftriage.core.desk.issues.inputs import amend_issue
from perftriage.core.desk.summary.entries import entries
from perftriage.core.desk.writes import outbox, undo
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.plan import WriteKind
from tests.core.desk.writes.test_apply import after
from tests.core.desk.writes.test_remarks import COLLEAGUE, colleague_of
from tests.support.github import Fault
from tests.support.triage import CODE


def overtake(slow, fast):
    """`fast` runs its whole plan after `slow` has read the thread, and before its comment lands."""
    handle = slow.handle

    def wait_for_the_other(request):
        if request.method == "POST":
            slow.handle = handle
            assert fast.apply().complete
        return handle(request)

    slow.handle = wait_for_the_other


def race(triage, tmp_path, runs_behind=0):
    ref = triage.file("noise")
    other = colleague_of(triage, tmp_path / "other", ref, runs_behind)
    triage.approve(ref), other.approve(ref)
    overtake(triage, other)
    return ref, other


def authors(triage, ref):
    return [comment.author for comment in triage.github.issue(ref).comments]


def needs(triage):
    return [entry for entry in entries(triage.desk, 0) if entry.topic in ("skipped", "outbox")]


@pytest.mark.parametrize("runs_behind", [0, 1])
def test_three_at_once_keep_the_oldest_comment(triage, tmp_path, runs_behind):
    ref, second = race(triage, tmp_path, runs_behind)
    third = colleague_of(triage, tmp_path / "third", ref, 2 * runs_behind)
    triage.github.set_token("third-token", "demo-third")

    def as_third(request):
        request.headers["authorization"] = "Bearer third-token"
        return triage.github.handle(request)

    third.handle = as_third
    third.approve(ref)
    overtake(second, third)
    assert triage.apply().complete
    assert authors(triage, ref) == ["demo-third"] and not triage.github.issue(ref).is_open
    assert not needs(triage) and not needs(second)
    assert not audit.entries(triage.desk)[0].did(WriteKind.COMMENT)
    assert undo.undo_plan(third.desk, str(ref)).plan.has(WriteKind.DELETE_COMMENT)


@pytest.mark.parametrize(
    ("fault", "pattern", "skip", "times"),
    [
        (Fault.LOST_REPLY, "POST", 1, 1),
        (Fault.LOST_REPLY, "DELETE .*comments", 0, 1),
        (Fault.BAD_GATEWAY, "DELETE .*comments", 0, 3),
        (Fault.OFFLINE, "DELETE .*comments", 0, 1),
    ],
)
def test_one_comment_is_left_after_a_fault(triage, tmp_path, fault, pattern, skip, times):
    ref, _ = race(triage, tmp_path)
    triage.github.fail(fault, pattern, skip=skip, times=times)
    assert triage.apply().complete or triage.apply().complete
    assert authors(triage, ref) == [COLLEAGUE]


def test_a_comment_that_was_edited_meanwhile_is_kept(triage, tmp_path):
    ref, _ = race(triage, tmp_path)
    handle = triage.handle

    def edit_ours(request):
        reply = handle(request)
        if request.method == "POST":
            ours = triage.github.issue(ref).comments[-1]
            triage.github.edit_comment(ours.id, f"The lab was hot.\n{ours.body}")
        return reply

    triage.handle = edit_ours
    assert triage.apply().complete and len(authors(triage, ref)) == 2


@pytest.mark.parametrize("fault", [None, Fault.FORBIDDEN, Fault.LOST_REQUEST])
def test_what_a_colleague_closed_is_finished(triage, fault):
    ref = triage.file("noise")
    triage.approve(ref)
    if fault:
        triage.github.fail(fault, "POST")
        assert not triage.apply().complete
    triage.github.edit(ref, is_open=False)
    (ended,) = triage.apply().approvals
    status = outbox.status(triage.desk)
    assert (ended.outcome, status.done, status.skipped, status.left) == ("finished", 1, 0, 0)
    assert not needs(triage)


def test_what_a_colleague_transferred_is_finished(triage):
    ref = triage.witness(triage.file("regression"))
    after(triage, "DELETE", lambda: triage.github.transfer(ref, CODE))
    triage.approve(ref)
    assert triage.apply().complete and not needs(triage)


def test_a_skip_needs_a_person_until_the_issue_is_closed(triage):
    ref = triage.file("noise")
    triage.approve(ref)
    triage.github.add_comment(ref, "demo-owner", "Wait.")
    assert triage.apply().approvals[0].state is ApprovalState.SKIPPED and needs(triage)
    amend_issue(triage.desk, str(ref), is_open=False)
    assert not needs(triage)
