"""From measurements to what is on GitHub: closing what did not reproduce, and handing over."""

import pytest

from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.queue import stored_rows
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.jobs.setups import vouch
from perftriage.core.desk.triage.culprits import fetch_and_confirm_event
from perftriage.core.desk.writes import approve
from perftriage.core.desk.writes.stage import stage_closable, stage_proposals
from perftriage.core.desk.writes.undo import undo_plan
from perftriage.core.errors import InputError
from perftriage.core.lab.requirements import current_setup
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.evidence import Attempt, Blame, Conditions, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Effect
from perftriage.core.model.plan import Rule
from perftriage.core.model.reading import Allocation, AllocationChange
from perftriage.core.model.view import View
from perftriage.core.queue.filters import parse_filter
from perftriage.core.queue.views import arrange, closes_in_bulk, view_of
from perftriage.core.store.facts import GROUPINGS, PICKED_RANGES, STAGED, add_evidence
from perftriage.core.units import Quantity
from tests.support.records import sha
from tests.support.triage import AUTHOR, CODE, FILED, ISSUES, PULL, SHAPES, report

ADD, SORT, SEND = "Shop.Basket.Add", "Shop.Basket.Sort", "Mail.Outbox.Send"
FILED_RANGE = CommitRange(sha(FILED - 1), sha(FILED))
FLAT = {"effect": Effect(0.5, -2, 3), "detectable_percent": 4.0}


def measure(triage, ref, test, finding=Finding.NOT_REPRODUCED, **fields):
    known = {"host": "box", "platform": "Linux/x64", "runs": 12, "range": FILED_RANGE}
    known |= FLAT if finding is Finding.NOT_REPRODUCED else {"effect": Effect(30, 28, 32)}
    record = Evidence(Level.MEASURED, finding, test, **known | fields)
    add_evidence(triage.desk.journal, str(ref), record)
    fresh_assessment(triage.desk, str(ref))
    return ref


def blame(triage, ref, test, position=FILED, **fields):
    commit = Blame(sha(position), "Rework the basket", PULL.number, (AUTHOR,))
    return measure(triage, ref, test, Finding.CULPRIT, commit=commit, **fields)


def test_what_did_not_reproduce_is_closed_watched_and_can_be_undone(triage):
    ref = measure(triage, triage.file("unclear", ADD), ADD)
    triage.execute(triage.proposal(ref, Rule.NOT_REPRODUCED))
    closed = triage.github.issue(ref)
    assert (closed.state_reason, "untriaged" in closed.labels) == ("not_planned", False)
    assert all(part in closed.comments[0].body for part in (ADD, "Linux/x64", "A change of 4"))
    triage.becomes(ref, "regression")
    triage.proposal(ref, Rule.REOPEN)
    triage.execute(undo_plan(triage.desk, str(ref)).plan)
    assert triage.github.issue(ref).is_open
    triage.proposal(ref, Rule.WAIT)


@pytest.mark.parametrize(
    ("value", "unit", "is_odd"),
    [
        (1, "ns", True),
        (5e5, "ns", True),
        (400, "ns", False),
        (1e7, "ops/s", False),
        (90, "B", True),
    ],
)
def test_a_level_far_from_the_filed_one_decides_nothing_until_vouched_for(
    triage, value, unit, is_odd
):
    made = {
        "typical": Quantity(value, unit),
        "conditions": Conditions(current_setup(triage.desk.settings)),
    }
    flat = measure(triage, triage.file("unclear", ADD), ADD, **made)
    slow = blame(triage, triage.file("regression", SEND), SEND, **made)
    if is_odd:
        assert all("vouch" in triage.proposal(ref, Rule.WAIT).reason for ref in (flat, slow))
        vouch(triage.desk, str(flat))
    triage.proposal(flat, Rule.NOT_REPRODUCED)
    triage.proposal(slow, Rule.KNOWN_REGRESSION)


def test_a_lasting_step_needs_a_person_and_returns_only_with_new_evidence(triage):
    unclear = measure(triage, triage.file("unclear", SEND), SEND)
    step = measure(triage, triage.file("regression", ADD), ADD)
    rows = stored_rows(triage.desk)
    assert [(view_of(r, {}), closes_in_bulk(r)) for r in rows] == [
        (View.READY, False),
        (View.READY, True),
    ]
    stage_closable(triage.desk, [str(unclear), str(step)])
    assert list(STAGED.of_all(triage.desk.journal)) == [str(unclear)]
    assert triage.execute(step).state is ApprovalState.DONE
    triage.proposal(step, Rule.WAIT)
    triage.proposal(measure(triage, step, ADD, Finding.REPRODUCED), Rule.REOPEN)


@pytest.mark.parametrize(
    "flaw",
    [
        {"host": "arm", "platform": "Linux/arm64", "attempt": Attempt("verify")},
        {"host": "laptop"},
        {"host": ""},
        {"range": CommitRange(sha(FILED - 2), sha(FILED - 1))},
        {"stand_in": SORT},
        {"effect": Effect(5, -10, 20), "detectable_percent": 20.0},
    ],
)
def test_a_measurement_that_falls_short_closes_nothing_and_changes_the_advice(triage, flaw):
    plan = triage.proposal(measure(triage, triage.file("unclear", ADD), ADD, **flaw), Rule.WAIT)
    assert "did not reproduce" in plan.reason and "What would decide it" not in plan.reason


@pytest.mark.parametrize("mover", ["history", "person"])
def test_a_step_that_moves_out_of_the_measured_range_is_not_ruled_out(triage, monkeypatch, mover):
    ref = measure(triage, triage.file("unclear", ADD), ADD)
    if mover == "history":
        monkeypatch.setitem(SHAPES, "later", [100] * (FILED + 2) + [130] * 20)
        triage.becomes(ref, "later")
    else:
        PICKED_RANGES.put(triage.desk.journal, str(ref), CommitRange(sha(FILED - 9), sha(FILED)))
    (test,) = fresh_assessment(triage.desk, str(ref)).tests
    assert not test.verdict.closable and triage.proposal(ref).rule is not Rule.NOT_REPRODUCED
    start = FILED - (1 if mover == "history" else 9)
    measure(triage, ref, ADD, range=CommitRange(sha(start), test.range.compare))
    triage.proposal(ref, Rule.NOT_REPRODUCED)


def test_the_advice_names_the_test_that_was_measured_in_vain(triage):
    ref = triage.file("unclear", ADD, SORT, SEND)
    triage.becomes(ref, "unclear", **{ADD: "regression"})
    measure(triage, measure(triage, ref, ADD), SEND, Finding.INCONCLUSIVE)
    reason = triage.proposal(ref, Rule.WAIT).reason
    assert reason.startswith("The lab ruled out 1 of 3 open tests. 2 tests are unclear.")
    assert "A measurement failed." in reason and "What would decide it" not in reason


def test_every_open_test_must_be_ruled_out_and_none_ever_seen(triage):
    ref = measure(triage, triage.file("unclear", ADD, SORT), ADD)
    triage.proposal(ref, Rule.WAIT)
    measure(triage, ref, SORT, Finding.REPRODUCED)
    triage.proposal(measure(triage, ref, SORT), Rule.WAIT)


@pytest.mark.parametrize("news", ["sibling", "history", "person"])
def test_news_stops_an_approved_close(triage, news):
    ref, sibling = triage.file("unclear", ADD), triage.file("unclear", ADD, arch="arm64")
    plan = triage.proposal(measure(triage, ref, ADD), Rule.NOT_REPRODUCED)
    triage.approve(plan)
    if news == "sibling":
        measure(triage, sibling, ADD, Finding.REPRODUCED)
        assert str(sibling) in triage.proposal(ref, Rule.WAIT).reason
    elif news == "history":
        triage.becomes(ref, "regression")
    else:
        triage.github.add_comment(ref, AUTHOR, "This is real.")
    assert triage.apply().approvals[0].state is ApprovalState.SKIPPED
    assert approve.approve(triage.desk, [plan]).refused
    assert triage.github.issue(ref).is_open


def test_a_cause_is_handed_over_once_across_events_and_days(triage):
    lead = blame(triage, triage.file("regression", ADD), ADD)
    stage_proposals(triage.desk, [str(lead)])
    sibling = measure(triage, blame(triage, triage.file("regression", ADD, SORT), ADD), SORT)
    apart = triage.file("regression", SEND)
    GROUPINGS.put(triage.desk.journal, str(apart), "")
    blame(triage, apart, SEND)
    triage.execute(sibling, apart, lead)
    late = blame(triage, triage.file("regression", "Other.Thing.Run"), "Other.Thing.Run")
    triage.execute(late)

    moved = triage.github.issue(lead)
    (comment,) = moved.comments
    assert f"{sibling}, Linux/x64: `{ADD}`." in comment.body and str(apart) in comment.body
    assert "does not explain 1 other test there" not in comment.body
    triage.proposal(moved.ref, Rule.WAIT)
    assert {triage.github.original_of(ref) for ref in (sibling, apart, late)} == {moved.ref}
    assert len(triage.github.issue(PULL).comments) == 1
    assert [one.ref for one in triage.github.issues(CODE) if one.ref != PULL] == [moved.ref]


def test_a_lead_that_stays_in_its_repository_is_handed_over_once(triage):
    config = triage.folder / "config.toml"
    config.write_text(config.read_text().replace(f'code = "{CODE}"', f'code = "{ISSUES}"'))
    triage.github.add_pull(ISSUES, PULL.number)
    triage.desk = triage.open_desk()
    lead = blame(triage, triage.file("regression", ADD), ADD)
    triage.execute(lead)
    late = blame(triage, triage.file("regression", SEND), SEND)
    assert "handed over" in triage.proposal(lead, Rule.WAIT).reason
    assert [r.key for r in stored_rows(triage.desk) if view_of(r, {}) is View.READY] == [str(late)]
    triage.execute(undo_plan(triage.desk, str(lead)).plan)
    triage.proposal(lead, Rule.KNOWN_REGRESSION)


def test_an_issue_that_a_colleague_transferred_is_told_the_cause_and_no_other_moves(triage):
    title, body, histories = report("regression", [ADD], "arm64")
    moved = triage.github.add_issue(CODE, title, body)
    triage.admit(triage.github.issue(moved), histories)
    sibling = triage.file("regression", ADD)
    assert [row.key for row in stored_rows(triage.desk)] == [str(sibling)]
    blame(triage, sibling, ADD)
    ready = arrange(
        stored_rows(triage.desk), matches=parse_filter("label:untriaged"), view=View.READY
    )
    assert [row.action for row in ready.rows] == ["ping", "duplicate"]
    triage.execute(sibling, moved)

    (comment,) = triage.github.issue(moved).comments
    assert f"@{AUTHOR}" in comment.body and f"{sibling}, Linux/x64: `" in comment.body
    assert "measured at +30%" in comment.body and "a related issue" in comment.body
    assert triage.github.original_of(sibling) == moved and stored_rows(triage.desk) == []
    assert len(triage.github.issue(PULL).comments) == 1


def test_a_sibling_that_did_not_reproduce_is_not_called_a_regression(triage):
    lead = blame(triage, triage.file("regression", ADD), ADD)
    sibling = triage.file("regression", ADD, arch="arm64")
    measure(triage, sibling, ADD, host="arm", platform="Linux/arm64")
    (comment,) = triage.github.issue(triage.execute(lead).ref).comments
    assert f"Did not reproduce:\n- {sibling}" in comment.body.replace("\n\n", "\n")
    assert "With the same cause" not in comment.body


def test_a_transferred_issue_is_not_its_own_sibling(triage):
    lead = blame(triage, triage.file("regression", ADD), ADD)
    sibling = triage.file("regression", ADD, arch="arm64")
    moved = triage.execute(lead).ref
    event = triage.assessment(moved).event
    assert [one.ref for one in event.siblings] == [sibling]
    assert [one.ref for cause in event.causes for one in cause.related] == [sibling]
    assert [one.ref for one in triage.assessment(sibling).event.siblings] == [moved]


@pytest.mark.parametrize("step", ["none", "staged", "approved"])
def test_the_largest_change_leads_unless_another_is_on_its_way(triage, monkeypatch, step):
    monkeypatch.setitem(SHAPES, "large", [100] * FILED + [300] * 20)
    small = blame(triage, triage.file("regression", ADD), ADD)
    if step == "staged":
        stage_proposals(triage.desk, [str(small)])
    elif step == "approved":
        triage.approve(small)
    large = blame(triage, triage.file("large", SEND), SEND, effect=Effect(200, 190, 210))
    lead, sibling = (large, small) if step == "none" else (small, large)
    triage.proposal(lead, Rule.KNOWN_REGRESSION)
    assert triage.proposal(sibling, Rule.DUPLICATE).waits_for == str(lead)


def test_the_journal_remembers_a_lead_that_the_cache_has_lost(triage):
    moved = triage.execute(blame(triage, triage.file("regression", ADD), ADD)).ref
    inputs.forget(triage.desk, str(moved))
    late = blame(triage, triage.file("regression", SEND), SEND)
    assert triage.proposal(late, Rule.DUPLICATE).waits_for == str(moved)


def test_a_sibling_hands_over_only_the_cause_that_is_its_own(triage):
    lead = blame(triage, triage.file("regression", ADD), ADD)
    stage_proposals(triage.desk, [str(lead)])
    both = blame(triage, triage.file("regression", ADD, SEND), ADD)
    assert triage.proposal(both).culprits == (sha(FILED),) and len(triage.proposal(both).steps) == 1
    plan = triage.proposal(blame(triage, both, SEND, FILED + 1), Rule.KNOWN_REGRESSION)
    assert plan.culprits == (sha(FILED + 1),)
    assert triage.proposal(lead).culprits == (sha(FILED),)


def test_a_test_that_the_lead_leaves_unexplained_is_not_explained_in_a_sibling(triage):
    small, large = f"{ADD}(Items: 1)", f"{ADD}(Items: 9)"
    blame(triage, triage.file("regression", small, large), small)
    assert (
        triage.proposal(triage.file("regression", large, arch="arm64")).rule is not Rule.DUPLICATE
    )


def test_a_siblings_noise_does_not_keep_it_open(triage):
    lead = blame(triage, blame(triage, triage.file("regression", ADD, SORT), ADD), SORT)
    sibling = triage.file("regression", ADD, SORT, arch="arm64")
    triage.becomes(sibling, "regression", **{SORT: "noise"})
    assert triage.assessment(sibling).event.contradictions
    triage.execute(lead, triage.proposal(sibling, Rule.DUPLICATE))
    assert triage.github.original_of(sibling)


def test_a_person_explains_an_event_and_the_measurement_stays(triage):
    lead = blame(triage, triage.file("regression", ADD), ADD)
    sibling = triage.file("regression", SORT, arch="arm64")
    said = fetch_and_confirm_event(triage.desk, triage.assessment(lead), sha(FILED))
    assert said.issues == ("#1", "#2")
    triage.proposal(sibling, Rule.DUPLICATE)
    text = next(write.text for write in triage.proposal(lead).steps if write.text)
    assert "**30% slower**" in text and "Measured on Linux/x64, and confirmed" in text
    with pytest.raises(InputError, match="no unexplained test"):
        fetch_and_confirm_event(triage.desk, triage.assessment(lead), sha(FILED + 1))


def test_an_outside_cause_leaves_the_queue_until_it_is_undone(triage):
    ref = triage.witness(triage.file("regression"), Finding.OUTSIDE_CAUSE)
    triage.execute(ref)
    assert stored_rows(triage.desk) == [] and triage.github.issue(ref).is_open
    triage.execute(undo_plan(triage.desk, str(ref)).plan)
    assert [row.key for row in stored_rows(triage.desk)] == [str(ref)]


def test_the_hand_over_says_that_the_culprit_allocates_more(triage):
    boxing = AllocationChange(Allocation(0), Allocation(12_288))
    found = {"commit": Blame(sha(FILED), "Rework the basket"), "allocation": boxing}
    ref = measure(triage, triage.file("regression", ADD), ADD, Finding.CULPRIT, **found)
    text = next(write.text for write in triage.proposal(ref).steps if write.text)
    assert "allocates 12 KB, up from 0 B" in text
