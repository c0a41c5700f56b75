"""All that is proposed follows from the journal and from GitHub, so the cache holds no fact."""

import random
from contextlib import suppress

import pytest

from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import open_assessments
from perftriage.core.desk.issues.refresh import fresh_assessment, refresh
from perftriage.core.desk.triage import culprits, decisions
from perftriage.core.desk.writes import apply, approve, stage, undo
from perftriage.core.errors import InputError
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.store.facts import OVERRIDES, read_facts
from tests.support.night import FIRST, STEP, YOUNG, spend
from tests.support.world import values

CART = "Shop.Cart.Add"


def proposals(desk):
    refresh(desk)
    return {issue.key: propose(desk, issue) for issue in open_assessments(desk)}


def rules(night):
    return [plan.rule for _, plan in sorted(proposals(night.world.desk()).items())]


def rebuilt(world):
    for path in world.home.cache.parent.glob("cache.sqlite*"):
        path.unlink()
    world.sync()
    return world.desk()


def rule_out(night, ref, test=None):
    desk = night.world.desk()
    culprits.fetch_and_rule_out(desk, fresh_assessment(desk, str(ref)), night.commits[FIRST], test)


def test_a_borrowed_measurement_names_its_source_and_falls_with_it(night):
    night.culprits = {CART: FIRST}
    measured, sibling = (night.world.file({CART: STEP}, arch=arch) for arch in ("x64", "arm64"))
    spend(night)
    desk = night.world.desk()
    assert rules(night) == [Rule.KNOWN_REGRESSION, Rule.DUPLICATE]
    (borrowed,) = fresh_assessment(desk, str(sibling)).tests[0].firm_culprits
    assert borrowed.source == str(measured)
    assert "evidence" not in [kind for kind, _, _ in read_facts(desk.journal, str(sibling))]

    rule_out(night, measured)

    assert not any(plan.steps for plan in proposals(desk).values())


def test_a_test_that_others_stood_in_for_falls_with_them(night):
    night.culprits = dict.fromkeys((f"Shop.Cart.Case{n}" for n in range(4)), FIRST)
    ref = night.world.file(dict.fromkeys(night.culprits, STEP))
    spend(night)
    tests = fresh_assessment(night.world.desk(), str(ref)).tests
    stand_in = next(r.stand_in for test in tests for r in test.firm_culprits if r.stand_in)

    rule_out(night, ref, stand_in)

    tests = fresh_assessment(night.world.desk(), str(ref)).tests
    assert not any(record.stand_in for test in tests for record in test.firm_culprits)


def test_a_culprit_named_for_an_event_falls_where_it_was_named(night):
    lead, _ = (night.world.file({CART: STEP}, arch=arch) for arch in ("x64", "arm64"))
    night.world.sync()
    desk = night.world.desk()
    culprits.fetch_and_confirm_event(desk, fresh_assessment(desk, str(lead)), night.commits[FIRST])
    assert rules(night) == [Rule.KNOWN_REGRESSION, Rule.DUPLICATE]

    rule_out(night, lead)

    assert not any(plan.steps for plan in proposals(desk).values())


@pytest.mark.parametrize("approved", [False, True])
def test_an_edit_under_a_close_blocks_it_after_the_cache_is_deleted(world, approved):
    ref = world.file({CART: values("spike")})
    world.sync()
    desk = world.desk()
    stage.stage_proposals(desk, [str(ref)])
    if approved:
        approve.approve(desk, list(proposals(desk).values()))
    world.clock.sleep(60)
    world.github.edit(ref, body="Keep this open.\n\n" + world.github.issue(ref).body)
    world.sync()
    undo.unstage_or_undo(desk, [str(ref)])

    assert [plan.rule for plan in proposals(rebuilt(world)).values()] == [Rule.WAIT]


def test_a_fact_that_was_never_derived_from_is_found_by_the_next_process(world, cli):
    ref = world.file({CART: values("spike")})
    world.sync()
    override = decisions.Override(Verdict.REGRESSION, "Killed before its refresh.")
    OVERRIDES.put(world.desk().journal, str(ref), override, CART)

    assert [row["verdict"] for row in cli("list", "--json").json] == ["regression"]


def test_a_journal_that_is_moved_away_takes_its_facts_with_it(world):
    ref = world.file({CART: values("spike")})
    world.sync()
    decisions.override_verdict(world.desk(), str(ref), [CART], Verdict.REGRESSION, "")
    for path in world.home.journal.parent.glob("journal.sqlite*"):
        path.unlink()

    assert fresh_assessment(world.desk(), str(ref)).verdict is Verdict.NOISE


def actions(night, desk, issue, other):
    """What a triager, a colleague or a night may do, with these two issues in mind."""
    key, github, sha = issue.key, night.world.github, night.commits[FIRST]
    tests = [issue.tests[0].filed.id]

    def execute():
        approve.approve(desk, [stage.current_plan(desk, issue)[0]])
        apply.apply(desk)

    return [
        lambda: spend(night),
        lambda: culprits.fetch_and_confirm(desk, issue, sha),
        lambda: culprits.fetch_and_confirm_event(desk, issue, sha),
        lambda: culprits.fetch_and_rule_out(desk, issue, sha),
        lambda: decisions.override_verdict(desk, key, tests, Verdict.NOISE, ""),
        lambda: decisions.drop_override(desk, key, tests),
        lambda: decisions.pick_point(desk, key, tests[0], 57, as_baseline=True),
        lambda: decisions.record_outside_cause(desk, [key], "A new machine."),
        lambda: decisions.split(desk, key),
        lambda: decisions.join(desk, [key, other.key]),
        lambda: stage.stage_proposals(desk, [key]),
        lambda: undo.unstage_or_undo(desk, [key]),
        execute,
        execute,
        lambda: github.edit(issue.ref, body=f"Edited.\n\n{github.issue(issue.ref).body}"),
        lambda: github.edit(issue.ref, is_open=False, state_reason="completed"),
        lambda: github.add_comment(issue.ref, "demo-owner", "Looking."),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_actions_a_rebuilt_cache_gives_the_same_proposals(night, seed):
    world, chance = night.world, random.Random(seed)
    night.culprits = {CART: FIRST, "Shop.Cart.Sum": FIRST}
    for arch in ("x64", "arm64", "x86"):
        world.file({CART: STEP, "Shop.Cart.Sum": chance.choice([STEP, YOUNG])}, arch=arch)
    for name, history in (("A.Spike", values("spike")), ("B.Young", YOUNG), (CART, YOUNG)):
        world.file({name: history}, arch="ppc")
    world.sync()
    for _ in range(12):
        desk = world.desk()
        refresh(desk)
        if len(issues := open_assessments(desk)) > 1:
            with suppress(InputError):
                chance.choice(actions(night, desk, *chance.sample(issues, 2)))()
        world.clock.sleep(60)
        world.sync()
    before = proposals(world.desk())

    assert proposals(rebuilt(world)) == before
