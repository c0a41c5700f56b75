"""Nights that share a record. The hosts answer from a table."""

import random

import pytest

from perftriage.core.desk.investigation import control
from perftriage.core.desk.investigation.backlog import fetch_forecast
from perftriage.core.desk.investigation.run import investigate
from perftriage.core.desk.investigation.status import investigation_status
from perftriage.core.desk.jobs import run as job_runner
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.desk.team.exchange import exchange
from perftriage.core.desk.team.night_holds import NightHolds
from perftriage.core.desk.team.outbox_holds import OutboxHolds
from perftriage.core.desk.team.status import HOLD_SECONDS, held_issues
from perftriage.core.desk.writes import apply, approve
from perftriage.core.lab.investigation.planner import Candidate, Question
from perftriage.core.model.investigation import Ending, Orders
from perftriage.core.model.job import JobKind
from perftriage.core.model.plan import Rule
from perftriage.core.model.team import Hold
from perftriage.core.store import facts
from tests.support.night import FIRST, STEP, YOUNG
from tests.support.world import REPO, values

ONE, TWO = f"{REPO}#1", f"{REPO}#2"
EVERYTHING = Orders(whole_queue=True)


def spend(member):
    control.start_investigation(member.desk, EVERYTHING)
    investigate(member.desk)
    return investigation_status(member.desk).record


def candidate(key):
    return Candidate(Question(key, "A.One", JobKind.BISECT), ("local",), 1.0, key)


def test_a_colleague_repeats_nothing_not_even_what_was_measured_in_vain(night, team):
    night.culprits = {"A.One": FIRST}
    for tests in ({"A.One": STEP}, {"B.Two": YOUNG}, {"C.Three": STEP}):
        night.world.file(tests)
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    assert spend(ann).ending is Ending.DONE
    runs = len(night.runs)
    assert spend(bob).jobs == {} and len(night.runs) == runs
    assert ann.queue().rows == bob.queue().rows and not held_issues(bob.desk)
    assert [ann.proposal(key) for key in ann.queue().rows] == [
        bob.proposal(key) for key in ann.queue().rows
    ]


def test_a_night_does_the_rest_first_and_takes_over_a_hold_that_lapses(night, team, monkeypatch):
    night.world.file({"A.One": YOUNG})
    night.world.file({"B.Two": YOUNG}, arch="arm64")
    ann, bob, clock = team.member("demo-ann"), team.member("demo-bob"), night.world.clock
    hold = Hold("demo-ann", clock.now() + HOLD_SECONDS, (ONE,))
    exchange(ann.desk, lambda session: session.push("a1", hold))
    bob.sync()
    assert held_issues(bob.desk) == {ONE: "demo-ann"}
    assert ONE not in fetch_forecast(bob.desk, EVERYTHING).issues

    started, work, sleep = {}, job_runner.work, clock.sleep

    def noted(desk, number):
        started.setdefault(job_of(desk, int(number)).request.issue, clock.now())
        work(desk, number)

    monkeypatch.setattr(job_runner, "work", noted)
    monkeypatch.setattr(clock, "sleep", lambda seconds: sleep(seconds * 60))
    assert spend(bob).ending is Ending.DONE and started[ONE] >= hold.until
    assert {test for _, test in night.runs} == {"A.One", "B.Two"}


def test_of_two_nights_that_reach_for_one_event_one_gets_it(team):
    ann, bob, cy = map(team.member, ("demo-ann", "demo-bob", "demo-cy"))
    hers, his, slow = (NightHolds(member.desk, print) for member in (ann, bob, cy))
    both = [candidate(ONE), candidate(TWO)]
    for holds in (hers, his, slow):
        holds.before_planning()
        assert holds.available(both) == both
    assert hers.take(both[0], ()) and not his.take(both[0], ()) and his.must_plan_again
    his.before_planning()
    assert his.available(both) == both[1:] and his.take(both[1], ())

    # Her results come with the push that lifts her hold, so an older plan is void.
    facts.SNOOZES.put(ann.desk.journal, ONE, 8)
    hers.end()
    assert not slow.take(both[0], ()) and facts.SNOOZES.get(cy.desk.journal, ONE) == 8


def test_a_long_job_keeps_its_hold(team, world):
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    holds = NightHolds(ann.desk, print)
    holds.before_planning()
    assert holds.take(candidate(ONE), ())
    for _ in range(3):
        world.clock.sleep(HOLD_SECONDS / 2)
        holds.before_planning()
    bob.sync()
    assert held_issues(bob.desk) == {ONE: "demo-ann"} and not held_issues(ann.desk)


def test_a_night_goes_on_without_the_record(night, team):
    night.world.file({"A.One": YOUNG})
    record = spend(team.member("demo-ann", team.folder / "missing"))
    assert record.ending is Ending.DONE and night.runs
    assert ["out of reach" in problem for problem in record.problems] == [True]


@pytest.mark.parametrize("dies", [False, True])
def test_an_outbox_waits_for_a_colleagues_on_the_same_issue_only(team, world, monkeypatch, dies):
    both, his = (world.file({f"Shop.C{n}.Add": values("spike")}) for n in range(2))
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    ann.sync(), bob.sync()
    approve.approve(ann.desk, [ann.proposal(both)])
    assert OutboxHolds(ann.desk).may_begin(ONE) and not held_issues(bob.desk)
    sleep, began, told = world.clock.sleep, world.clock.now(), []
    bob.desk.say_waiting = told.append

    def meanwhile(seconds):
        if seconds < 1:  # the pace of his own writes
            return sleep(seconds)
        assert not world.github.issue(his).is_open and world.github.issue(both).is_open
        monkeypatch.setattr(world.clock, "sleep", sleep)
        if dies:
            sleep(178)
        else:
            apply.apply(ann.desk)
            monkeypatch.setenv("GH_TOKEN", "token-of-demo-bob")
        return None

    monkeypatch.setattr(world.clock, "sleep", meanwhile)
    first, second = bob.accept(both, his)
    assert (first.untouched, second.state) == (not dies, "done") and "demo-ann's outbox" in told[0]
    assert not world.github.issue(both).is_open and (world.clock.now() - began >= 180) == dies


def test_what_gave_no_answer_is_not_asked_again_by_a_colleague(night, team):
    night.world.file({"A.One": YOUNG})
    jitter = random.Random(1)
    night.time_of = lambda test, commit: jitter.choice([10, 100, 1000]) + jitter.random()
    night.configure(more='platforms = ["*"]\nmax_runs = 24')
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    spend(ann)
    assert [record.finding for record in facts.evidence_of(ann.desk.journal, ONE)] == [
        "inconclusive"
    ]
    his = spend(bob)
    assert his.jobs == {} and his.reasons[ONE].startswith("demo-ann measured it. The ")


def test_what_a_colleagues_earlier_commands_cleared_counts_for_nobody(night, team):
    ref = night.world.file({"A.One": STEP})
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    spend(ann)
    for run, rule in (("true", Rule.NEEDS_MEASUREMENT), ("false", Rule.NOT_REPRODUCED)):
        night.configure(run=run)
        ann = team.member("demo-ann")
        ann.sync(), bob.sync()
        assert ann.proposal(ref).rule is bob.proposal(ref).rule is rule
