"""However a plan stops, its open issue stays on everyone's untriaged list."""

import httpx
import pytest

from perftriage.core.desk.writes import approve, undo
from perftriage.core.desk.writes.outbox import Answer, answer
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.plan import Write, WriteKind
from tests.core.desk.writes.test_apply import after
from tests.support.github import Fault
from tests.support.triage import CODE

COMMENT = Write(WriteKind.COMMENT, text="Seen.")


def stop(triage, plan, status=504, method="POST"):
    """Runs the plan while every request with that method fails."""
    triage.approve(plan)
    triage.handle = lambda r: (
        httpx.Response(status) if r.method == method else triage.github.handle(r)
    )
    assert not triage.apply().complete


def give_up(triage, ref):
    triage.handle = triage.github.handle
    answer(triage.desk, str(ref), Answer.GIVE_UP)
    (ended,) = triage.apply().approvals
    assert ended.state is ApprovalState.ABANDONED
    return triage.github.issue(ref)


@pytest.mark.parametrize("status", [401, 403, 504])
def test_a_hand_over_that_is_given_up_returns_to_the_queue(triage, status):
    ref = triage.witness(triage.file("regression"))
    stop(triage, ref, status)
    assert "untriaged" not in triage.github.issue(ref).labels
    issue = give_up(triage, ref)
    assert issue.ref == ref and "untriaged" in issue.labels
    assert "untriaged" in triage.assessment(ref).labels


def test_so_does_a_plan_that_neither_closes_nor_transfers(triage):
    ref = triage.file("regression")
    stop(triage, triage.by_hand(ref, Write(WriteKind.REMOVE_LABEL, names=("untriaged",)), COMMENT))
    assert "untriaged" in give_up(triage, ref).labels


def test_so_does_an_undo_that_stops_after_reopening(triage):
    ref = triage.file("noise")
    triage.execute(ref)
    stop(triage, undo.undo_plan(triage.desk, str(ref)).plan)
    issue = give_up(triage, ref)
    assert issue.is_open and "untriaged" in issue.labels


def test_so_does_a_removal_whose_reply_never_came(triage):
    ref = triage.file("noise")
    triage.approve(ref)
    triage.github.fail(Fault.LOST_REPLY, "DELETE")
    triage.github.fail(Fault.OFFLINE, "GET .*comments", skip=2)
    assert triage.apply().problem and "untriaged" not in triage.github.issue(ref).labels
    assert "untriaged" in give_up(triage, ref).labels


def test_a_skip_waits_in_the_outbox_until_its_label_is_back(triage):
    ref = triage.file("noise")

    def protest():
        triage.github.add_comment(ref, "demo-owner", "It is real.")
        triage.github.fail(Fault.BAD_GATEWAY, "POST", times=3)

    after(triage, "DELETE", protest)
    assert "untriaged is still off" in triage.execute(ref).note
    assert triage.apply().approvals[0].state is ApprovalState.SKIPPED
    assert "untriaged" in triage.github.issue(ref).labels


def test_no_other_plan_replaces_one_that_owes_a_label(triage):
    ref = triage.witness(triage.file("regression"))
    stop(triage, ref)
    (refused,) = approve.approve(triage.desk, [triage.by_hand(ref, COMMENT)]).refused
    assert "untriaged off" in refused.text


def test_an_issue_that_has_left_gets_no_label(triage):
    ref = triage.witness(triage.file("regression"))
    stop(triage, ref)
    triage.github.transfer(ref, CODE)
    writes = len(triage.github.writes())
    give_up(triage, ref)
    assert len(triage.github.writes()) == writes


def test_giving_up_again_drops_a_plan_whose_label_cannot_be_put_back(triage):
    ref = triage.witness(triage.file("regression"))
    stop(triage, ref, 403)
    answer(triage.desk, str(ref), Answer.GIVE_UP)
    assert not triage.apply().complete
    dropped = answer(triage.desk, str(ref), Answer.GIVE_UP)
    assert dropped.state is ApprovalState.ABANDONED and "add it on GitHub" in dropped.note
