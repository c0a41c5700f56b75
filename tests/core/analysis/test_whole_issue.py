import pytest
from msgspec.structs import replace

from perftriage.core.actions.rules import objection, propose
from perftriage.core.analysis.whole_issue import issue_chance, issue_verdict, weigh_together
from perftriage.core.derive.row import to_row
from perftriage.core.model.assessment import CloseBlocker
from perftriage.core.model.evidence import Override
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.settings import Settings
from perftriage.core.units import Quantity
from tests.support.records import NAME, assessed, blamed, filed, grouped, judged


def one(verdict, chance, name=NAME, *, points=12, percent=1.0, step=None, better=False, **fields):
    size = Effect(percent, percent - 2, percent + 2)
    fit = {"chance": chance, "later_points": points, "size": size, "step_index": step}
    test = judged(verdict, name, judgement=fit, **fields)
    return replace(test, filed=replace(test.filed, compare=Quantity(70, "ns"))) if better else test


def quiet(count, **options):
    return [one("noise", 0.01, f"Shop.Quiet.Test{n}", **options) for n in range(count)]


def whole(*tests, number=1, risk=0.06):
    tests = weigh_together(tests, risk)
    issue = assessed(*tests, number=number)
    return replace(issue, verdict=issue_verdict(tests), chance=issue_chance(tests))


def proposal(issue):
    return propose(issue, Settings())


@pytest.mark.parametrize(
    ("tests", "closable"),
    [
        ([one("unclear", 0.11), *quiet(39)], True),
        ([one("unclear", 0.11), *quiet(2)], False),
        ([one("unclear", 0.07)], False),
        ([one("unclear", 0.07, percent=20), *quiet(39)], False),
        ([one("unclear", 0.13), *quiet(39)], False),
        ([one("unclear", 0.11, points=5), *quiet(39, points=5)], False),
        ([one("unclear", 0.001, points=2), *quiet(39)], False),
        ([one("unclear", 0.07, step=90), *quiet(39)], False),
        ([one("unclear", 0.07, override=Override(Verdict.UNCLEAR, "")), *quiet(39)], False),
        ([one("unclear", 0.07), *quiet(39, between=(30, 40))], False),
        ([*(one("unclear", 0.07, f"A.B.Test{n}") for n in range(6)), *quiet(4)], False),
    ],
)
def test_a_test_that_fell_with_the_rest_is_noise_too(tests, closable):
    assert whole(*tests).closable is closable


@pytest.mark.parametrize(("scatter", "closable"), [(0.5, True), (3.0, False)])
def test_the_rest_do_not_excuse_a_young_test_that_scatters_widely(scatter, closable):
    test = one("unclear", 0.03, points=5)
    test = replace(test, judgement=replace(test.judgement, scatter=scatter))
    assert whole(test, *quiet(39, points=5)).closable is closable


def test_no_risk_closes_a_test_that_may_as_well_be_real():
    assert not whole(one("unclear", 0.5), *quiet(39), risk=0.4).closable


def test_a_siblings_step_stops_the_close_of_a_test_that_passed_with_the_rest():
    issue = whole(one("unclear", 0.11), *quiet(39))
    plan = proposal(issue)
    assert (plan.rule, objection(plan, issue, None)) == (Rule.NOISE, "")
    later = grouped(issue, assessed(judged(), number=2))[0]
    assert later.close_blocker is CloseBlocker.CONTRADICTED
    assert "shows a lasting step" in objection(plan, later, None)


@pytest.mark.parametrize(
    ("tests", "verdict"),
    [
        ([one("regression", 0.55), *quiet(39)], "unclear"),
        ([one("regression", 0.9), *quiet(39)], "regression"),
        ([one("regression", 0.55), one("regression", 0.9, "A.B.C")], "regression"),
        ([one("regression", 0.55, points=30)], "regression"),
        ([one("regression", 0.55, evidence=[blamed()])], "regression"),
    ],
)
def test_a_young_regression_needs_one_sure_step(tests, verdict):
    assert whole(*tests).tests[0].verdict == whole(*tests).verdict == verdict


def test_weak_steps_on_two_configurations_make_each_other_sure():
    pair = [whole(one("regression", 0.55, percent=9), number=number) for number in (1, 2)]
    assert grouped(pair[0])[0].verdict == "unclear"
    together = grouped(*pair)
    assert [(issue.verdict, issue.chance > 0.9) for issue in together] == [("regression", True)] * 2


def test_tests_that_move_together_do_not_add_their_chances():
    assert whole(*(one("unclear", 0.3, f"A.B.Test{n}") for n in range(40))).chance == 0.3


@pytest.mark.parametrize(
    ("other", "closes"),
    [
        (one("unclear", 0.4, better=True, percent=-3), True),
        (one("unclear", 0.4, better=True, percent=8), False),
        (one("unclear", 0.4), False),
    ],
)
def test_an_improvement_closes_over_doubtful_gains_only(other, closes):
    issue = whole(one("improvement", 0.9, "A.B.C", better=True, percent=-30), other)
    plan = proposal(issue)
    assert (plan.rule is Rule.IMPROVEMENT) is closes
    if closes:
        assert objection(plan, issue, None) == ""
        assert issue.worst_test.change_percent == -30


def test_a_row_has_the_fitted_step_and_counts_the_steps():
    steps = [one("regression", 0.9, f"A.B.Test{n}", percent=19 - n) for n in range(2)]
    issue = whole(*steps, *quiet(38))
    row = to_row(issue, propose(issue, Settings()), False)
    assert (row.change, row.steps_of_tests, row.chance) == (19, "2 of 40 stepped", 0.9)


@pytest.mark.parametrize(
    ("values", "size", "verdict"),
    [
        ((100.0, 70.0), Effect(-10, -25, 5), Verdict.IMPROVEMENT),
        ((100.0, 70.0), Effect(10, 5, 15), Verdict.UNCLEAR),
        ((100.0, 130.0), Effect(-10, -25, 5), Verdict.UNCLEAR),
    ],
)
def test_beside_an_improvement_only_a_possible_regression_is_in_doubt(values, size, verdict):
    unclear = replace(judged("unclear", judgement={"size": size}), filed=filed(values=values))
    assert issue_verdict([judged("improvement"), unclear]) is verdict
    assert issue_verdict([judged("noise"), unclear]) is Verdict.UNCLEAR
