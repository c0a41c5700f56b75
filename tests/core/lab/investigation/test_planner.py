"""What is measured next, and what needs no measuring."""

from functools import partial

import pytest
from msgspec.structs import replace

from perftriage.core.derive.borrowed import Lenders
from perftriage.core.lab.investigation.open_tests import Reach, odds_to_confirm, step_to_seek
from perftriage.core.lab.investigation.planner import Question, plan
from perftriage.core.lab.platforms import are_run_alike
from perftriage.core.model.event import Event
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Effect, Extent
from perftriage.core.settings import Settings
from perftriage.core.settings.lab import LabSettings
from tests.support.records import LINUX, assessed, blamed, commits, filed, judged, sha

ARM = replace(LINUX, arch="arm64")
POSITIONS = {sha(position): position for position in range(100)}
REACH = Reach(
    hosts=lambda config: ["arm"] if config == ARM else ["box"],
    counts=lambda record, config: record.host == ("arm" if config == ARM else "box"),
    holds=lambda span, one: POSITIONS[span.baseline] < POSITIONS[one] <= POSITIONS[span.compare],
)


def step(name, percent=30, doubt=1, verdict="regression", chance=0.95, **fields):
    size = Effect(percent, percent - doubt, percent + doubt)
    said = {"size": size, "chance": chance, "extent": Extent("", (percent,), is_sharp=True)}
    return judged(verdict, name, judgement=said, **fields)


def unclear(name, chance=0.2, **fields):
    return step(name, 10, 20, "unclear", chance, **fields)


def measured(name, finding=Finding.CULPRIT, percent=30, **fields):
    effect = Effect(percent, percent - 1, percent + 1)
    record = blamed(finding=finding, test=name, host="box", effect=effect, detectable_percent=2)
    return step(name, evidence=[record], **fields)


PAIR = measured("A.One"), measured("A.Uno")


def event(*issues):
    return [replace(one, event=Event("cause", "", issues[0].key)) for one in issues]


def questions(issues, asked=()):
    agenda = plan(issues, issues, asked, REACH)
    return [(q.test, q.kind, q.commit) for q in (one.question for one in agenda.candidates)]


def shared(issues, **lab):
    alike = partial(are_run_alike, Settings(lab=LabSettings(recipe="dotnet", **lab)))
    return [record for one in issues for record in Lenders(issues, REACH, alike).lend_to(one)]


def test_large_and_widespread_regressions_come_first():
    small, large = assessed(step("A.Small", 6), number=1), assessed(step("B.Large"), number=2)
    wide = event(*(assessed(step("C.Wide"), number=number) for number in (3, 4)))
    order = questions([assessed(unclear("D.Doubt"), number=5), small, large, *wide])
    assert [test for test, _, _ in order] == ["C.Wide", "C.Wide", "B.Large", "A.Small", "D.Doubt"]
    assert order[-1][1:] == (JobKind.VERIFY, "")


def test_a_small_cause_comes_before_the_many_checks_of_a_known_one():
    crowd = [step(f"Class{number}.Run", 200) for number in range(30)]
    known = event(assessed(measured("A.One"), number=1), assessed(*crowd, number=2))
    assert questions([*known, assessed(step("B.Small", 8), number=3)])[0][0] == "B.Small"


def test_an_event_is_bisected_once_on_its_clearest_test_and_narrowest_range():
    issues = event(
        assessed(step("A.Clear", between=(0, 90)), number=1),
        assessed(step("A.Noisy", doubt=20), step("A.Clear"), number=2),
    )
    agenda = plan(issues, issues, (), REACH)
    first, second = agenda.candidates
    assert first.question == Question(issues[1].key, "A.Clear", JobKind.BISECT)
    assert first.overlaps(second) and agenda.workload.bisections == 1


def test_the_culprit_is_checked_where_it_can_be_the_cause_and_the_rest_is_searched():
    issues = event(
        assessed(measured("A.One"), number=1),
        assessed(step("B.Inside"), number=2),
        assessed(step("C.Later", between=(16, 25)), number=3),
        assessed(measured("D.Cleared", Finding.CLEARED), number=4),
    )
    assert set(questions(issues)) == {
        ("B.Inside", JobKind.VERIFY, sha(15)),
        ("C.Later", JobKind.BISECT, ""),
        ("D.Cleared", JobKind.BISECT, ""),
    }


def test_a_few_tests_stand_for_their_class_but_not_for_what_may_be_noise():
    rest = [step(f"A.Like{n}") for n in range(9)] + [unclear("A.Noise"), step("B.Other")]
    assert shared([assessed(measured("A.One"), *rest)]) == []
    records = shared([assessed(measured("A.One"), measured("A.Two"), *rest)])
    assert {record.test for record in records} == {f"A.Like{n}" for n in range(9)}
    assert all(record.stand_in and record.effect is None for record in records)


@pytest.mark.parametrize("other", [measured("A.Two", Finding.CLEARED), step("A.Two", 6)])
def test_none_stands_for_a_class_that_disagrees(other):
    tests = [*PAIR, other] + ([step("A.Three")] if other.evidence else [])
    assert shared([assessed(*tests)]) == []


def test_one_test_alone_stands_for_no_other():
    assert shared([assessed(measured("A.One"), step("A.Two"), step("A.Three"))]) == []


def test_a_test_that_was_stood_in_for_is_no_longer_once_it_clears_the_commit_elsewhere():
    lead = assessed(*PAIR, step("A.Two"), number=1)
    assert [(record.stand_in, record.source) for record in shared([lead])] == [("A.One", lead.key)]
    elsewhere = assessed(measured("A.Two", Finding.CLEARED), number=2)
    assert [record.finding for record in shared([lead, elsewhere])] == [Finding.CLEARED]


def test_stand_ins_alone_explain_no_issue():
    lead = assessed(*PAIR, number=1)
    assert shared(event(lead, assessed(step("A.Two"), number=2))) == []
    (record,) = shared(event(lead, assessed(step("A.Two"), measured("B.Own"), number=2)))
    assert record.stand_in == "A.One"


def test_a_measurement_serves_another_issue_only_if_its_host_covers_it():
    lead = assessed(measured("A.One"), number=1)
    (record,) = shared([lead, assessed(step("A.One"), number=2)])
    assert record.commit.sha == sha(15) and not record.stand_in
    issues = [lead, assessed(step("A.One", config=ARM), number=2)]
    assert shared(issues) == []
    (candidate,) = plan(issues, issues, (), REACH).candidates
    assert (candidate.question.commit, candidate.hosts) == (sha(15), ("arm",))


def test_a_measurement_on_coreclr_says_nothing_of_mono_unless_the_commands_are_the_same():
    mono = replace(LINUX, options=(("RunKind", "micro_mono"),))
    issues = [assessed(measured("A.One")), assessed(step("A.One", config=mono), number=2)]
    assert (len(shared(issues)), len(shared(issues, run="bench"))) == (0, 1)


def test_a_cleared_commit_is_not_measured_again_for_the_same_test():
    issues = [assessed(measured("A.One", Finding.CLEARED)), assessed(step("A.One"), number=2)]
    assert [record.finding for record in shared(issues)] == [Finding.CLEARED]


def test_a_later_bisection_outweighs_the_check_that_cleared_its_culprit():
    later = step("A.One", evidence=[replace(measured("A.One").evidence[0], at=1.0)])
    issues = [assessed(measured("A.One", Finding.CLEARED)), assessed(later, number=2)]
    assert [record.finding for record in shared(issues)] == [Finding.CULPRIT]


def test_only_the_tests_that_keep_an_issue_open_are_compared():
    ends = Evidence(Level.MEASURED, Finding.NOT_REPRODUCED, "A.Done", range=commits(10, 20))
    tests = judged("noise", "A.Noise"), unclear("A.Done", ruled_out=ends)
    assert questions([assessed(*tests)]) == []
    assert questions([assessed(*tests, unclear("A.Open"))]) == [("A.Open", JobKind.VERIFY, "")]


def test_after_a_dead_end_only_a_likely_regression_is_worth_runs():
    noisy = step("A.Noisy")
    asked = [Question(assessed(noisy).key, "A.Noisy", JobKind.BISECT)]
    issues = [assessed(noisy, unclear("B.Unlikely"))]
    assert plan(issues, issues, asked, REACH).stuck == (issues[0].key,)
    assert questions([assessed(noisy, unclear("B.Likely", 0.7))], asked)[0][0] == "B.Likely"


def test_an_issue_that_would_take_too_many_runs_to_close_is_left_to_a_person():
    def issue(runs):
        ends = Evidence(Level.MEASURED, Finding.NOT_REPRODUCED, runs=runs)
        done = [unclear(f"A.Done{n}", ruled_out=ends) for n in range(3)]
        return assessed(*done, *(unclear(f"A.Open{n}") for n in range(10)))

    assert questions([issue(16)]) and not questions([issue(100)])


def test_an_improvement_is_never_bisected():
    better = replace(unclear("A.Better"), filed=filed("A.Better", values=(100.0, 70.0)))
    issues = event(assessed(measured("A.One")), assessed(better, number=2))
    assert questions(issues) == [("A.Better", JobKind.VERIFY, "")]


@pytest.mark.parametrize("count", [1, 30, 600])
def test_a_night_expects_at_most_a_tenth_of_a_false_alarm(count):
    chances = [n / count for n in range(count)]
    alarms = sum((1 - p) / odds_to_confirm(unclear("A.One", p), count) for p in chances)
    assert alarms <= 0.1 + 1e-9


def test_the_step_beneath_a_filed_spike_is_what_must_be_ruled_out():
    assert step_to_seek(step("A.One", 8)) == 8
    assert step_to_seek(step("A.One", 40)) is None
    assert step_to_seek(step("A.One", 0.5, verdict="unclear")) is None
