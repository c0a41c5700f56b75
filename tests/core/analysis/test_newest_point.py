"""A close waits while the newest point is unusually bad, and a young, noisy test needs more."""

import pytest
from msgspec.structs import replace

from perftriage.core.analysis.changepoints.chance import allowed_chance
from perftriage.core.analysis.events.digests import leaning
from perftriage.core.analysis.judge import judge_test
from perftriage.core.analysis.raw_series import judge_values
from perftriage.core.derive.standards import with_lab_results
from perftriage.core.lab.investigation.open_tests import open_tests
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.judgement import Effect, Verdict
from tests.support.charts import FILED, filed, history, hopping, judged, runs, spike
from tests.support.records import LAB, assess

PASSING = {
    "noise": (spike, filed(), Verdict.NOISE),
    "recovered": (lambda at: 100 + 80 * (0 <= at < 8), filed(100, 180), Verdict.RECOVERED),
    "a gain": (lambda at: 100 - 30 * (at >= 0), filed(100, 70), Verdict.IMPROVEMENT),
    "a gain that went": (lambda at: 100 - 30 * (at == 0), filed(100, 70), Verdict.NOISE),
}


def ending(shape, *factors, later=30):
    values = runs(shape, later=later)
    return [*values, *(values[-1] * factor for factor in factors)]


def issue_of(*cases, evidence=()):
    tests = [replace(test, name=f"Suite.Test{n}") for n, (test, _) in enumerate(cases)]
    histories = {t.id: history(values) for t, (_, values) in zip(tests, cases, strict=True)}
    return assess(Issue("issue", "", ""), Filing(tests=tuple(tests)), histories, evidence=evidence)


@pytest.mark.parametrize("factor", [1.12, 1.7, 10])
@pytest.mark.parametrize("name", PASSING)
def test_a_close_waits_for_the_run_after_an_unusually_bad_one(name, factor):
    shape, test, verdict = PASSING[name]
    held = judge_test(test, history(ending(shape, factor)))
    assert (held.verdict, held.held) == (Verdict.UNCLEAR, verdict)
    assert "so a close waits for the next point" in held.reason
    assert held.would_settle == "The next point."

    back = judge_test(test, history(ending(shape, factor, 1)))
    assert (back.verdict, back.held) == (verdict, None)


@pytest.mark.parametrize("count", [2, 3, 4, 12])
def test_a_rise_that_stays_is_not_closed_though_the_past_has_a_larger_spike(count):
    values = ending(lambda at: spike(at) + 200 * (at == -9), *[1.7] * count)
    assert judge_values(values, FILED).verdict is Verdict.UNCLEAR


@pytest.mark.parametrize(("factor", "verdict"), [(0.6, Verdict.UNCLEAR), (1.7, Verdict.NOISE)])
def test_where_higher_is_better_only_a_low_run_holds(factor, verdict):
    values = ending(lambda at: 200 - spike(at), factor)
    assert judge_values(values, FILED, higher_is_better=True).verdict is verdict


@pytest.mark.parametrize(
    "shape", [hopping(0.4, 0.4), lambda at: 100 + 20 * (at % 8 == 0)], ids=["modes", "spikes"]
)
def test_a_height_that_the_test_often_reaches_holds_nothing(shape):
    values = runs(shape, later=34)
    assert judge_values([*values, 120], FILED).verdict is Verdict.NOISE
    assert judge_values([*values, 170], FILED).verdict is Verdict.UNCLEAR


@pytest.mark.parametrize("name", PASSING)
def test_tests_that_are_fine_do_not_close_over_a_held_one(name):
    shape, test, verdict = PASSING[name]
    fine = [(test, ending(shape, 1))] * 9
    assert issue_of(*fine).verdict is verdict
    issue = issue_of(*fine, (test, ending(shape, 1.7)))
    assert issue.verdict is Verdict.UNCLEAR
    assert leaning(issue.tests[-1]) is None


def test_a_held_test_is_neither_measured_nor_ruled_out():
    issue = issue_of((filed(), ending(spike, 1.7)))
    (test,) = issue.tests
    ends = Evidence(
        Level.MEASURED,
        Finding.NOT_REPRODUCED,
        test.filed.id,
        range=test.range,
        effect=Effect(0, -1, 1),
        host="local",
    )
    unheld = replace(test, judgement=replace(test.judgement, held=None))
    assert with_lab_results(unheld, [ends], LAB).ruled_out
    assert not with_lab_results(test, [ends], LAB).ruled_out
    assert open_tests(issue) == []


def test_scatter_lowers_the_risk_only_while_the_report_is_young():
    assert allowed_chance(0.08, 5, 0.2) == allowed_chance(0.08, 5) > 2 * allowed_chance(0.08, 5, 2)
    assert allowed_chance(0.08, 12, 2) == 0.08


def test_a_few_low_runs_do_not_close_a_test_that_scatters_widely():
    judgements = [judged(spike, noise=10, later=5, seed=seed) for seed in range(40)]
    unlikely = [one for one in judgements if one.chance < allowed_chance(0.08, 5)]
    assert 0 < sum(one.verdict.closable for one in unlikely) < len(unlikely)
