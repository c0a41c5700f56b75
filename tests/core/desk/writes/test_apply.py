import re
from itertools import pairwise

import pytest

from perftriage.core.clock import HOUR
from perftriage.core.desk import audit
from perftriage.core.desk.issues import queue
from perftriage.core.desk.writes import apply, approve, outbox
from perftriage.core.desk.writes.outbox import Answer
from perftriage.core.errors import InputError
from perftriage.core.model.approval import ApprovalState, WriteState
from perftriage.core.model.evidence import Finding
from perftriage.core.model.plan import Rule, Write, WriteKind
from perftriage.core.model.suspects import Shortlist, Suspect
from perftriage.core.sandbox.github.api import TRIAGER
from perftriage.core.store.facts import SHORTLISTS
from tests.support.github import Fault, RateLimits
from tests.support.triage import AUTHOR, CODE, ISSUES, PULL, configure

COMMENTING = "POST .*/comments"


def after(triage, method, happening):
    """Something happens once, right after the first request with that method."""

    def handle(request):
        reply = triage.github.handle(request)
        if request.method == method:
            triage.handle = triage.github.handle
            happening()
        return reply

    triage.handle = handle


def test_noise_gets_the_approved_text_and_leaves_the_queue(triage):
    ref = triage.file("noise")
    plan = triage.proposal(ref)
    triage.approve(plan)
    assert not triage.github.writes()
    assert triage.apply().complete
    issue = triage.github.issue(ref)
    assert (issue.is_open, issue.state_reason) == (False, "not_planned")
    assert issue.labels == ("os-linux", "lab")
    (comment,) = issue.comments
    marker = r"\n\n<!-- perftriage:[0-9a-f]+ -->"
    assert re.fullmatch(re.escape(plan.steps[0].text) + marker, comment.body)
    assert queue.stored_rows(triage.desk) == []
    assert list(audit.closed_as_noise(triage.desk, 0)) == [str(ref)]
    assert outbox.status(triage.desk) == outbox.OutboxStatus(done=1)


def test_steps_after_a_transfer_follow_the_issue(triage):
    ref = triage.witness(triage.file("regression"))
    entry = triage.execute(ref)
    moved = triage.github.issue(ref)
    assert entry.ref == moved.ref and moved.repo == CODE
    assert set(moved.labels) == {"os-linux", "performance", "untriaged"}
    assert moved.assignees == (AUTHOR,) and f"@{AUTHOR}" in moved.comments[0].body
    assert len(triage.github.issue(PULL).comments) == 1
    assert "lab" not in triage.github.labels(CODE)
    assert queue.stored_rows(triage.desk) == []


def test_a_bots_greeting_after_the_transfer_does_not_stop_the_ping(triage):
    ref = triage.witness(triage.file("regression"))
    after(triage, "POST", lambda: triage.github.add_comment(ref, "policy[bot]", "Tagging owners"))
    assert triage.execute(ref).state is ApprovalState.DONE


@pytest.mark.parametrize(
    ("word", "meddle"),
    [
        ("closed", lambda github, ref: github.edit(ref, is_open=False)),
        ("locked", lambda github, ref: github.edit(ref, locked=True)),
        ("moved", lambda github, ref: github.transfer(ref, CODE)),
        ("deleted", lambda github, ref: github.delete(ref)),
        ("demo-owner commented", lambda github, ref: github.add_comment(ref, "demo-owner", "Real")),
        ("commented", lambda github, ref: github.add_comment(ref, TRIAGER, "Wait")),
        ("commented", lambda github, r: github.add_comment(r, "x", "No <!-- perftriage:ab -->")),
    ],
)
def test_someone_elses_change_skips_that_issue_only(triage, word, meddle):
    touched, other = triage.file("noise"), triage.file("noise")
    triage.approve(touched, other)
    meddle(triage.github, touched)
    outcome = triage.apply()
    assert outcome.complete
    assert [a.state for a in outcome.approvals] == [ApprovalState.SKIPPED, ApprovalState.DONE]
    assert word in outcome.approvals[0].note
    assert all(f"/issues/{other.number}" in write.path for write in triage.github.writes())


def test_a_comment_in_the_middle_of_the_plan_prevents_the_close(triage):
    ref = triage.file("noise")
    after(triage, "DELETE", lambda: triage.github.add_comment(ref, "demo-owner", "It is real."))
    entry = triage.execute(ref)
    assert entry.state is ApprovalState.SKIPPED and "1 write had been made" in entry.note
    assert triage.github.issue(ref).is_open


def test_a_newer_assessment_stops_a_close_and_a_ping(triage):
    noise, blamed = triage.file("noise"), triage.witness(triage.file("regression"))
    triage.approve(noise, blamed)
    triage.becomes(noise, "regression")
    triage.clock.sleep(1)
    triage.witness(blamed, Finding.CLEARED)
    first, second = triage.apply().approvals
    assert "verdict is regression" in first.note and "no longer" in second.note
    assert not triage.github.writes()


def test_a_close_is_assessed_again_when_the_cache_is_gone(triage):
    triage.approve(triage.file("noise"))
    triage.desk.cache.rebuild()
    assert "verdict is unclear" in triage.apply().approvals[0].note
    assert not triage.github.writes()


def test_a_failed_step_stops_its_issue_and_a_later_run_retries(triage):
    first, second = triage.file("noise"), triage.file("noise")
    triage.approve(first, second)
    triage.github.fail(Fault.FORBIDDEN, "DELETE")
    assert [a.state for a in triage.apply().approvals] == [ApprovalState.FAILED, ApprovalState.DONE]
    assert triage.github.issue(first).is_open and outbox.status(triage.desk).failed == 1
    assert triage.apply().complete
    assert len(triage.github.issue(first).comments) == 1


def test_a_write_that_keeps_failing_is_tried_three_times(triage):
    triage.github.fail(Fault.BAD_GATEWAY, COMMENTING, times=3)
    entry = triage.execute(triage.file("noise"))
    assert entry.state is ApprovalState.FAILED and "502" in entry.note
    assert len(triage.github.writes()) == 3
    assert triage.apply().complete


def test_a_graphql_error_in_a_200_is_not_success(triage):
    ref = triage.witness(triage.file("regression"))
    after(triage, "DELETE", lambda: triage.github.add_repo(CODE, access="triage"))
    entry = triage.execute(ref)
    assert "untriaged" in triage.github.issue(ref).labels and "put back" in entry.note
    assert entry.state is ApprovalState.FAILED and "write access" in entry.note


def test_a_timed_out_comment_waits_for_a_person_and_is_found_when_it_lands(triage):
    ref = triage.file("noise")
    triage.github.fail(Fault.LATE, COMMENTING, seconds=300)
    assert triage.execute(ref).state is ApprovalState.UNKNOWN
    assert not triage.apply().complete and len(triage.github.writes()) == 1
    assert outbox.status(triage.desk).needs_person == 1
    triage.clock.sleep(300)
    assert triage.apply().complete
    assert len(triage.github.issue(ref).comments) == 1


@pytest.mark.parametrize(
    ("word", "comments", "is_open"),
    [(Answer.RETRY, 1, False), (Answer.LANDED, 0, False), (Answer.GIVE_UP, 0, True)],
)
def test_a_person_settles_an_unknown_outcome(triage, word, comments, is_open):
    ref = triage.file("noise")
    triage.github.fail(Fault.LOST_REQUEST, COMMENTING)
    triage.execute(ref)
    outbox.answer(triage.desk, str(ref), word)
    assert triage.apply().complete
    issue = triage.github.issue(ref)
    assert (len(issue.comments), issue.is_open) == (comments, is_open)
    with pytest.raises(InputError):
        outbox.answer(triage.desk, str(ref), word)


def test_a_close_whose_reply_was_lost_is_not_repeated_over_a_reopening(triage):
    ref = triage.file("noise")

    def reopen_and_drop():
        triage.github.edit(ref, is_open=True, state_reason="reopened")

    triage.github.fail(Fault.BAD_GATEWAY_AFTER, "PATCH")
    after(triage, "PATCH", reopen_and_drop)
    triage.execute(ref)
    assert triage.github.issue(ref).is_open


def test_silent_no_ops_are_noticed_and_labels_are_never_created(triage):
    ref = triage.file("regression")
    steps = (
        Write(WriteKind.ASSIGN, names=("demo-outsider", TRIAGER)),
        Write(WriteKind.ADD_LABELS, names=("AREA/gc #1", "brand-new")),
        Write(WriteKind.REMOVE_LABEL, names=("area/gc #1",)),
        Write(WriteKind.REMOVE_LABEL, names=("absent",)),
    )
    assign, add, remove, absent = triage.execute(triage.by_hand(ref, *steps)).progress
    assert assign.names == (TRIAGER,) and "demo-outsider" in assign.note
    assert add.names == remove.names == ("area/gc #1",) and "brand-new" in add.note
    assert absent.state is WriteState.SKIPPED
    assert "brand-new" not in triage.github.labels(ISSUES)


def _lead_and_duplicate(triage):
    lead = triage.witness(triage.file("regression", "Shop.Basket.Add"))
    return lead, triage.file("regression", "Shop.Basket.Add", arch="arm64")


def test_a_duplicate_waits_for_its_lead_and_follows_it(triage):
    lead, duplicate = _lead_and_duplicate(triage)
    triage.approve(duplicate, lead)
    triage.github.fail(Fault.FORBIDDEN, "graphql")
    assert "waits for" in triage.apply().approvals[0].note
    assert triage.github.issue(duplicate).comments == ()
    assert triage.apply().complete
    moved = triage.github.issue(lead)
    assert triage.github.original_of(duplicate) == moved.ref and len(moved.comments) == 1


def test_a_transferred_lead_still_explains_its_duplicates(triage):
    lead, duplicate = _lead_and_duplicate(triage)
    moved = triage.execute(lead).ref
    assert triage.execute(triage.proposal(duplicate, Rule.DUPLICATE)).state is ApprovalState.DONE
    assert triage.github.original_of(duplicate) == moved
    assert approve.approve(triage.desk, [triage.proposal(moved)]).already


def test_an_issue_keeps_its_ranked_suspects_when_it_is_transferred(triage):
    ref = triage.witness(triage.file("regression"))
    test = triage.assessment(ref).tests[0]
    ranked = (Shortlist(test.range, (test.filed.id,), 1, (Suspect("c0ffee1", "Rework", 1.0),)),)
    SHORTLISTS.put(triage.desk.journal, str(ref), ranked)

    moved = triage.execute(ref).ref

    assert moved != ref and triage.assessment(moved).shortlists == ranked


def test_a_duplicate_is_skipped_with_its_lead(triage):
    lead, duplicate = _lead_and_duplicate(triage)
    triage.approve(lead, duplicate)
    triage.github.add_comment(lead, AUTHOR, "That commit is innocent.")
    assert [a.state for a in triage.apply().approvals] == [ApprovalState.SKIPPED] * 2


def test_two_triagers_write_a_comment_and_file_a_draft_once(triage, tmp_path):
    ref = triage.file("regression")
    other = triage.colleague(tmp_path / "other")
    other.admit(triage.github.issue(ref), {})
    plan = triage.by_hand(ref, Write(WriteKind.COMMENT, text="Seen."))
    triage.execute(plan, triage.draft())
    triage.github.set_token("test-token", "demo-colleague")
    other.execute(plan, other.draft())
    assert len(triage.github.writes()) == 2
    filed = audit.filed_as(triage.desk, "draft:1234abcd")
    assert filed and audit.filed_as(other.desk, "draft:1234abcd") == filed


def test_an_approval_is_not_executed_for_another_login_or_origin(triage):
    triage.approve(triage.file("noise"))
    triage.github.set_token("test-token", "demo-colleague")
    assert f"{TRIAGER} approved it" in triage.apply().approvals[0].note
    assert f"{TRIAGER} approved it" in outbox.status(triage.desk).problem
    triage.github.set_token("test-token", TRIAGER)
    configure(triage.folder, "http://127.0.0.1:10")
    outcome = apply.apply(triage.open_desk())
    assert not outcome.complete and "approved for" in outcome.approvals[0].note
    assert not triage.github.writes()


def test_read_only_executes_nothing(triage):
    triage.approve(triage.file("noise"))
    for execute in (apply.apply, outbox.start):
        with pytest.raises(InputError, match="read-only"):
            execute(triage.open_desk(read_only=True))
    assert not triage.github.writes()


def test_limits_hold_across_runs_and_the_preview_foretells_them(triage):
    configure(triage.folder, writes_per_minute=6, writes_per_hour=7)
    triage.desk = triage.open_desk()
    triage.execute(triage.file("noise"))
    triage.desk = triage.open_desk()
    plans = [triage.proposal(triage.file("noise")) for _ in range(3)]
    promised = triage.clock.now() + approve.preview(triage.desk, plans).seconds
    triage.execute(*plans)
    times = [write.at for write in triage.github.writes()]
    assert len(times) == 12 and times[-1] == pytest.approx(promised)
    assert all(later - earlier >= 10 for earlier, later in pairwise(times))
    assert all(later - earlier >= HOUR for earlier, later in zip(times, times[7:], strict=False))
    assert all(times[i + 2] - times[i] == 20 for i in range(0, 12, 3)), "no plan is left half done"


def test_retry_after_is_obeyed_and_shown(triage):
    triage.github.set_limits(RateLimits(writes_per_minute=2))
    triage.approve(triage.file("noise"))
    shown = []
    assert apply.apply(triage.desk, shown.append).complete
    limited, following = next(p for p in pairwise(triage.github.requests()) if p[0].status == 403)
    assert following.at - limited.at >= 58
    assert any(status.running and status.waiting_until == following.at for status in shown)


def test_an_endless_rate_limit_ends_the_run_and_keeps_the_plan(triage):
    triage.github.fail(Fault.RATE_LIMIT, COMMENTING, times=99)
    triage.approve(triage.file("noise"))
    assert "rate limit" in triage.apply().problem
    waits = [b.at - a.at for a, b in pairwise(triage.github.writes())]
    assert waits == [5, 10, 20, 40, 80]
    assert outbox.status(triage.desk).pending == 1


def test_approving_and_withdrawing_during_a_run(triage):
    first, second, third = (triage.file("noise") for _ in range(3))
    triage.approve(first, second)

    def change_the_outbox():
        assert approve.withdraw(triage.desk, str(first)) is None
        assert approve.withdraw(triage.desk, str(second))
        triage.approve(third)

    after(triage, "POST", change_the_outbox)
    assert triage.apply().complete
    assert [issue.is_open for issue in triage.github.issues(ISSUES)] == [False, True, False]
