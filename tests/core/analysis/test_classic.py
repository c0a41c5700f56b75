"""The earlier agent's figures, and its mistakes, which ours must not repeat."""

import pytest

from perftriage.core.analysis.judge import classic_figures, judge_test
from perftriage.core.model.judgement import CaveatKind, Verdict
from perftriage.core.units import quantity
from tests.support.charts import FILED, commit, filed, history, judged, runs, spike, step


@pytest.mark.parametrize(
    ("compare", "mean", "deviation", "z", "threshold"),
    [
        (500.53, 412.08, 31.39, 2.82, "15.23"),
        (435.69, 391.15, 20.65, 2.16, "10.56"),
        (485.746, 427.618, 6.362, 9.14, "5.00"),
        (467.727, 359.389, 11.478, 9.44, "6.39"),
        (25210, 3254, 3367, 6.52, "206.95"),
    ],
)
def test_the_figures_that_triagers_know(compare, mean, deviation, z, threshold):
    figures = classic_figures([mean - deviation, mean, mean + deviation], compare)
    assert (figures.mean, figures.deviation) == pytest.approx((mean, deviation))
    assert (round(figures.z, 2), f"{figures.threshold_percent:.2f}") == (z, threshold)


@pytest.mark.parametrize("prior", [[], [3.0], [0.1] * 30, [0.0] * 5])
def test_no_scatter_gives_no_z_and_the_floor(prior):
    figures = classic_figures(prior, 4)
    assert (figures.z, figures.threshold_percent, figures.count) == (None, 5, len(prior))


def test_microseconds_are_not_set_against_nanoseconds():
    test = filed(quantity(2, "μs").value, quantity(2.4, "μs").value)
    judgement = judged(lambda at: 20 * step(at), test, noise=10)
    assert judgement.verdict is Verdict.REGRESSION
    assert judgement.classic.z == pytest.approx(40, rel=0.2)


@pytest.mark.parametrize("unit", ["ns", None])
@pytest.mark.parametrize("factor", [1e-3, 1e3, 1e6, 1024])
@pytest.mark.parametrize("shape", [step, spike])
def test_values_a_thousandfold_off_abstain(shape, factor, unit):
    judgement = judged(shape, filed(100 * factor, 120 * factor, unit=unit))
    assert judgement.verdict is Verdict.UNCLEAR
    assert [caveat.kind for caveat in judgement.caveats] == [CaveatKind.UNIT_MISMATCH]
    assert "1,000" in judgement.reason
    assert judgement.classic.z is None


def test_units_of_different_things_abstain_and_a_missing_unit_does_not():
    assert judged(spike, filed(unit="B")).verdict is Verdict.UNCLEAR
    assert judged(spike, filed(unit=None)).verdict is Verdict.NOISE


def test_a_thousandfold_regression_is_not_a_unit_mismatch():
    judgement = judged(lambda at: 1e5 if at >= 0 else 100, filed(100, 1e5))
    assert judgement.verdict is Verdict.REGRESSION


def test_the_threshold_is_not_the_cv_and_the_mean_is_never_blank():
    classic = judged(step, noise=1.87).classic
    assert (classic.threshold_percent, classic.count) == (5, FILED)
    assert classic.deviation / classic.mean == pytest.approx(0.0187, rel=0.2)


@pytest.mark.parametrize("percent", [143, 155])
def test_old_outliers_do_not_turn_one_of_two_like_steps_into_noise(percent):
    values = runs(lambda at: 100 + percent * (at >= 0), noise=4)
    values[10] = values[40] = 700
    judgement = judge_test(filed(100, 100 + percent), history(values))
    assert judgement.classic.threshold_percent > 155
    assert judgement.verdict is Verdict.REGRESSION


def test_later_runs_still_at_the_baseline_question_the_range():
    judgement = judged(lambda at: step(at - 4))
    assert judgement.range.compare == commit(FILED + 4)
    assert judgement.caveats[0].kind is CaveatKind.OUTSIDE_FILED_RANGE


def test_a_size_unlike_the_filed_one_is_rounded_and_shown_with_its_levels():
    judgement = judged(lambda at: 100 + 9.08 * (at >= 0), filed(100, 119.08), noise=0)
    assert judgement.size.percent == pytest.approx(9.08)
    assert "from 100.00 ns to 109.08 ns (+9.1%)" in judgement.reason
