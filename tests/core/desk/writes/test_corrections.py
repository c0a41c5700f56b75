"""A culprit that was handed over is taken back, and one that should not matter waits."""

import pytest
from msgspec.structs import replace

from perftriage.core.actions.outbox.conflicts import read_thread
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.sources.owners import blame_commit
from perftriage.core.desk.triage.culprits import fetch_and_confirm, fetch_and_rule_out
from perftriage.core.desk.writes import apply, approve
from perftriage.core.desk.writes.undo import undo_plan
from perftriage.core.model.commit import Commit, FileChange
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.judgement import Effect
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from perftriage.core.store.facts import add_evidence
from tests.support.night import FIRST, STEP, spend
from tests.support.records import sha
from tests.support.triage import AUTHOR, CODE, FILED, ISSUES, PULL, series

ADD, SORT = "Shop.Basket.Add", "Shop.Basket.Sort"
CULPRIT = Blame(sha(FILED), "Rework the basket", PULL.number, (AUTHOR,))


def measure(triage, ref, commit=CULPRIT):
    triage.clock.sleep(60)
    for test in triage.assessment(ref).tests:
        record = Evidence(Level.MEASURED, Finding.CULPRIT, test.filed.id, commit, share=1.0)
        record = replace(record, effect=Effect(30, 28, 32), at=triage.clock.now())
        add_evidence(triage.desk.journal, str(ref), record)
    return ref


def say(triage, word, number, commit=CULPRIT.sha, test=None):
    triage.clock.sleep(60)
    return word(triage.desk, fetch_assessment(triage.desk, str(number)), commit, test)


def look_at(console, ref):
    issue = read_thread(console.desk.github, ref)
    console.admit(issue, dict.fromkeys((ADD, SORT), series("regression")))
    return console.assessment(ref)


def view(triage, ref):
    triage.assessment(ref)
    return view_of(load_queue(triage.desk, ISSUES).row(str(ref)), {})


@pytest.fixture
def event(triage):
    """A lead that was handed over, its duplicate, and a sibling that is still open."""
    refs = [triage.file("regression", ADD, SORT, arch=arch) for arch in ("x64", "arm64", "x86")]
    for ref in refs:
        measure(triage, ref)
    old, duplicate, sibling = sorted(refs, key=lambda ref: not triage.proposal(ref).hands_over)
    lead = triage.execute(old).ref
    triage.execute(triage.proposal(duplicate, Rule.DUPLICATE))
    return old, lead, duplicate, sibling


def test_ruling_out_corrects_the_hand_over_once_and_withdraws_what_rested_on_it(triage, event):
    old, lead, duplicate, sibling = event
    staged = triage.proposal(sibling, Rule.DUPLICATE)

    said = say(triage, fetch_and_rule_out, old)

    assert said.sequel == f"A correction is proposed for #{lead.number}."
    assert view(triage, lead) is view(triage, duplicate) is View.READY
    assert not triage.proposal(sibling).steps and not triage.proposal(old).steps
    assert "ruled out" in approve.approve(triage.desk, [staged]).refused[0].text
    (shown,) = approve.preview(triage.desk, [triage.proposal(lead, Rule.CORRECTION)]).plans
    assert (shown.blame.commits, shown.blame.people) == ((CULPRIT.sha[:7],), (AUTHOR,))
    triage.execute(lead, duplicate)

    issue, pull = triage.github.issue(lead), triage.github.issue(PULL)
    assert not issue.assignees and "ruled out" in issue.comments[-1].body
    assert len(pull.comments) == 2 and f"cause of {lead}" in pull.comments[-1].body
    reopened = triage.github.issue(duplicate)
    assert reopened.is_open and "untriaged" in reopened.labels
    assert view(triage, lead) is View.HANDED_OVER
    for ref in (lead, duplicate, sibling):
        assert not triage.proposal(measure(triage, ref)).steps  # the lab may well find it again


def test_a_new_culprit_follows_as_a_comment_and_closes_the_duplicates_again(triage, event):
    _, lead, duplicate, _ = event
    say(triage, fetch_and_rule_out, lead)
    triage.execute(lead, duplicate)
    for ref in (lead, duplicate):
        measure(triage, ref, Blame(sha("other"), "Inline less", None, ("demo-other",)))

    assert view(triage, lead) is View.READY
    plan = triage.proposal(lead, Rule.KNOWN_REGRESSION)
    assert plan.culprits == (sha("other"),) and not plan.has(WriteKind.TRANSFER)
    triage.execute(plan, triage.proposal(duplicate, Rule.DUPLICATE))
    assert "@demo-other" in triage.github.issue(lead).comments[-1].body
    assert not triage.github.issue(duplicate).is_open and not triage.proposal(lead).steps


def test_colleagues_lose_the_culprit_and_propose_nothing_twice(triage, event, tmp_path):
    _, lead, _, sibling = event
    colleague = triage.colleague(tmp_path / "colleague")
    look_at(colleague, sibling), measure(colleague, sibling)
    assert look_at(colleague, lead).worst_test.firm_culprits

    say(triage, fetch_and_rule_out, lead)
    triage.execute(lead)

    assert not look_at(colleague, lead).worst_test.firm_culprits
    assert not colleague.proposal(lead).steps and not colleague.proposal(sibling).steps


def test_a_colleague_with_no_journal_can_take_it_back(triage, event, tmp_path):
    lead, colleague = event[1], triage.colleague(tmp_path / "colleague")
    look_at(colleague, lead)

    say(colleague, fetch_and_rule_out, lead)
    colleague.execute(lead)

    assert not triage.github.issue(lead).assignees and len(triage.github.issue(PULL).comments) == 2


def test_one_test_or_one_duplicate_does_not_clear_the_author(triage, event):
    _, lead, duplicate, _ = event

    sequels = (
        say(triage, fetch_and_rule_out, lead, test=ADD).sequel,
        say(triage, fetch_and_rule_out, duplicate).sequel,
    )

    assert all(f"still the culprit of #{lead.number}" in sequel for sequel in sequels)
    assert not triage.proposal(lead).steps
    assert triage.proposal(duplicate, Rule.CORRECTION).has(WriteKind.REOPEN)


def test_a_hand_over_falls_with_the_only_issue_that_measured_it(triage):
    first, second = (triage.file("regression", ADD, arch=arch) for arch in ("x64", "arm64"))
    lead = triage.github.transfer(first, CODE)
    look_at(triage, lead), measure(triage, second)
    triage.execute(triage.proposal(lead, Rule.KNOWN_REGRESSION))

    say(triage, fetch_and_rule_out, second)

    assert triage.proposal(lead, Rule.CORRECTION).has(WriteKind.UNASSIGN)


def test_a_change_of_mind_stops_the_correction_or_hands_it_over_again(triage, event):
    lead = event[1]
    say(triage, fetch_and_rule_out, lead)
    triage.approve(lead)
    say(triage, fetch_and_confirm, lead)
    assert "no longer ruled out" in triage.apply().approvals[-1].note

    say(triage, fetch_and_rule_out, lead)
    triage.execute(lead)
    triage.clock.sleep(60)
    triage.execute(triage.proposal(triage.witness(lead), Rule.KNOWN_REGRESSION))

    assert triage.github.issue(lead).assignees == (AUTHOR,) and not triage.proposal(lead).steps


def test_a_culprit_that_is_named_again_and_again_is_cleared_each_time(triage, event):
    lead = event[1]
    for _ in range(2):
        say(triage, fetch_and_rule_out, lead)
        triage.execute(lead)
        triage.clock.sleep(60)
        triage.execute(triage.witness(lead))
    say(triage, fetch_and_rule_out, lead)
    triage.execute(lead)

    for thread in (triage.github.issue(lead), triage.github.issue(PULL)):
        assert [one.body.startswith("Correction") for one in thread.comments] == [False, True] * 3
        assert "wrong to rule it out" in thread.comments[-2].body
    assert not triage.proposal(lead).steps


def test_what_a_colleague_took_back_can_be_handed_over_again(triage, event, tmp_path):
    lead, colleague = event[1], triage.colleague(tmp_path / "colleague")
    look_at(colleague, lead), say(colleague, fetch_and_rule_out, lead)
    colleague.execute(lead)
    triage.clock.sleep(60)
    look_at(triage, lead)

    triage.execute(triage.proposal(triage.witness(lead), Rule.KNOWN_REGRESSION))

    assert triage.github.issue(lead).assignees == (AUTHOR,) and not triage.proposal(lead).steps


def test_confirming_another_commit_takes_the_first_back(triage, event):
    said = say(triage, fetch_and_confirm, event[1], sha("other"))

    assert said.sequel == f"It replaces {CULPRIT.sha[:7]}, so a correction is proposed."
    triage.execute(triage.proposal(event[1], Rule.CORRECTION))

    assert triage.proposal(event[1], Rule.KNOWN_REGRESSION).culprits == (sha("other"),)


def test_an_undone_correction_is_due_again(triage, event):
    lead = event[1]
    say(triage, fetch_and_rule_out, lead)
    triage.execute(lead)

    triage.execute(undo_plan(triage.desk, str(lead)).plan)

    assert triage.proposal(lead, Rule.CORRECTION).has(WriteKind.UNASSIGN)


def test_in_one_repository_the_accused_is_no_claimant(triage):
    path = triage.folder / "config.toml"
    path.write_text(path.read_text().replace(f'code = "{CODE}"', f'code = "{ISSUES}"'))
    triage.github.add_repo(ISSUES, ["untriaged"], members=[AUTHOR])
    triage.desk = triage.open_desk()
    ref = measure(triage, triage.file("regression", ADD), replace(CULPRIT, pull=None))
    triage.execute(ref)
    assert triage.github.issue(ref).assignees == (AUTHOR,)

    say(triage, fetch_and_rule_out, ref)

    assert view(triage, ref) is View.READY
    triage.execute(ref)
    assert not triage.github.issue(ref).assignees


def test_a_culprit_that_should_not_matter_waits_for_a_person(triage):
    refs = [triage.file("regression", ADD, arch=arch) for arch in ("x64", "arm64")]
    measure(triage, refs[0], replace(CULPRIT, changes_only="docs and tests"))

    for ref in refs:
        plan = triage.proposal(ref, Rule.IMPLAUSIBLE)
        assert not plan.steps and "changes only docs and tests" in plan.reason
        assert view(triage, ref) is View.ACT
    say(triage, fetch_and_confirm, refs[0])

    assert [triage.proposal(ref).rule for ref in refs] == [Rule.KNOWN_REGRESSION, Rule.DUPLICATE]


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ([FileChange("docs/cart.md"), FileChange("src/Shop/tests/Cart.cs")], "docs and tests"),
        ([FileChange("docs/cart.md"), FileChange("src/Shop/Cart.cs")], ""),
        ([FileChange("src/Shop/tests/Cart.cs", old_path="src/Shop/Cart.cs")], ""),
        ([FileChange("benchmarks/cart.py")], ""),
        (None, ""),
    ],
)
def test_a_commit_is_looked_up_with_what_it_changes(triage, files, kinds):
    commit = Commit(sha(1), "Tidy", files=files and tuple(files))

    assert (
        blame_commit(triage.desk, CommitSource.of_code(triage.desk), commit).changes_only == kinds
    )


def test_the_next_night_searches_again_once_and_never_blames_that_commit(night, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    night.culprits = {"A.One": FIRST}
    old, desk = night.world.file({"A.One": STEP}), night.world.desk()

    def carry_out():
        plan = propose(desk, fetch_assessment(desk, str(old)))
        night.world.clock.sleep(60)
        approve.approve(desk, [plan])
        apply.apply(desk)
        return plan

    spend(night)
    assert carry_out().culprits == (night.commits[FIRST],) and not spend(night).jobs
    fetch_and_rule_out(desk, fetch_assessment(desk, str(old)), night.commits[FIRST])
    assert carry_out().rule is Rule.CORRECTION

    assert spend(night).jobs and not spend(night).jobs
    plan = propose(desk, fetch_assessment(desk, str(old)))
    assert not plan.steps and "again, which was ruled out" in plan.reason
