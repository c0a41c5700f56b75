"""Missing rights, transfers that settle late, clocks that jump, and undo in the wrong place."""

import httpx
import pytest

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.desk.issues.queue import stored_rows
from perftriage.core.desk.sources.commits import Containment
from perftriage.core.desk.writes import apply, approve, undo
from perftriage.core.errors import InputError
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.plan import Write, WriteKind
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from perftriage.core.store import outbox
from perftriage.core.store.facts import STAGED
from tests.core.desk.writes.test_apply import after
from tests.support.github import Fault
from tests.support.records import sha
from tests.support.triage import AUTHOR, CODE, ISSUES


def test_rights_are_checked_at_approval_and_before_the_first_write(triage):
    first, second = triage.witness(triage.file("regression")), triage.file("noise")
    triage.approve(first)
    triage.github.add_repo(CODE, access="triage")
    moving = triage.by_hand(second, Write(WriteKind.TRANSFER, repo=CODE))
    (refused,) = approve.approve(triage.desk, [moving]).refused
    assert f"write access to {CODE}" in refused.text
    assert triage.apply().approvals[0].state is ApprovalState.FAILED and not triage.github.writes()


def test_a_refused_transfer_restores_the_label_and_can_be_retried(triage):
    ref = triage.witness(triage.file("regression"))
    triage.github.fail(Fault.FORBIDDEN, "graphql")
    assert triage.execute(ref).state is ApprovalState.FAILED
    assert "untriaged" in triage.github.issue(ref).labels
    assert triage.apply().approvals[0].did(WriteKind.REMOVE_LABEL)
    assert triage.github.issue(ref).assignees == (AUTHOR,)


def test_a_moved_issue_that_is_missing_for_a_while_is_waited_for(triage):
    ref, until = triage.witness(triage.file("regression")), triage.clock.now() + 10

    def handle(request):
        hidden = f"{CODE}/issues/" in request.url.path and triage.clock.now() < until
        return httpx.Response(404, json={}) if hidden else triage.github.handle(request)

    triage.handle = handle
    assert triage.execute(ref).state is ApprovalState.DONE
    assert triage.github.issue(ref).assignees == (AUTHOR,)


def test_a_lock_after_the_transfer_fails_the_plan_so_that_it_can_go_on(triage):
    ref = triage.witness(triage.file("regression"))
    after(triage, "POST", lambda: triage.github.edit(ref, locked=True))
    assert triage.execute(ref).state is ApprovalState.FAILED
    triage.github.edit(ref, locked=False)
    assert triage.apply().approvals[0].state is ApprovalState.DONE


@pytest.mark.parametrize("fault", [Fault.BAD_GATEWAY, Fault.RATE_LIMIT])
@pytest.mark.parametrize("jump", [-DAY, DAY])
def test_a_clock_that_jumps_during_a_pause_does_not_stall(triage, jump, fault):
    triage.approve(triage.file("noise"))
    triage.github.fail(fault, "POST")
    slept, sleep = [], triage.clock.sleep

    def jump_once(seconds):
        triage.clock.moment += 0 if slept else jump
        slept.append(seconds)
        sleep(seconds)

    triage.clock.sleep = jump_once
    assert triage.apply().complete and sum(slept) < MINUTE


def test_a_hold_noted_by_a_wrong_clock_is_dropped(triage):
    start = triage.clock.now()
    outbox.hold(triage.desk.journal, start + DAY)
    assert triage.execute(triage.file("noise")).state is ApprovalState.DONE
    assert triage.clock.now() - start < MINUTE


def test_a_later_filing_lists_only_what_changed(triage):
    triage.file("noise")
    triage.approve(triage.draft())
    triage.github.fail(Fault.BAD_GATEWAY_AFTER, "POST")
    assert apply.apply(triage.desk).complete
    asked = [r for r in triage.github.requests() if r.path.endswith(f"{ISSUES}/issues")]
    first, *_, last = (httpx.QueryParams(r.query)["since"] for r in asked if r.method == "GET")
    assert first.startswith("2026-03") and last.startswith("2026-06")


def test_undo_spares_a_staged_plan_and_acts_only_on_the_chosen_approval(triage):
    desk, ref = triage.desk, triage.file("regression")
    older, newer = (
        triage.execute(triage.by_hand(ref, Write(WriteKind.COMMENT, text=text))) for text in "AB"
    )
    with pytest.raises(InputError, match="newer approval"):
        undo.stage_undo(desk, [str(ref)], older.id)
    typed = triage.by_hand(ref, Write(WriteKind.COMMENT, text="Typed"))
    STAGED.put(desk.journal, typed.key, typed)
    with pytest.raises(InputError, match="another plan staged"):
        undo.stage_undo(desk, [str(ref)], newer.id)
    assert STAGED.get(desk.journal, typed.key) == typed


def test_what_keys_do_asks_github_nothing(triage):
    plan, span = triage.proposal(triage.file("noise")), CommitRange(sha(1), sha(3))
    approve.preview(triage.desk, [plan])
    asked = len(triage.github.requests())
    holds = Containment(triage.desk)
    assert holds(span, sha(2)) is None
    assert approve.approve(triage.desk, [plan], online=False).approved
    assert holds.lacking == [span] and len(triage.github.requests()) == asked


@pytest.mark.parametrize("author", ["demo-owner", "policy[bot]"])
def test_a_close_that_is_stopped_midway_leaves_the_issue_untriaged(triage, author):
    ref = triage.file("noise")
    after(triage, "DELETE", lambda: triage.github.add_comment(ref, author, "It is real."))
    assert triage.execute(ref).state is ApprovalState.SKIPPED
    assert "untriaged" in triage.github.issue(ref).labels
    assert "untriaged" in triage.assessment(ref).labels


def test_a_hand_over_that_a_comment_cuts_short_returns_to_ready(triage):
    ref = triage.witness(triage.file("regression"))
    after(triage, "POST", lambda: triage.github.add_comment(ref, "demo-owner", "Why here?"))
    stopped = triage.execute(ref)
    assert stopped.state is ApprovalState.SKIPPED and stopped.ref.repo == CODE

    (row,) = stored_rows(triage.desk)
    assert (row.key, view_of(row, {})) == (str(stopped.ref), View.READY)
    assert "Why here?" in triage.proposal(stopped.ref).reason
    assert triage.execute(stopped.ref).state is ApprovalState.DONE
    assert triage.github.issue(stopped.ref).assignees == (AUTHOR,)
    assert stored_rows(triage.desk) == []
