"""The verdict for each kind of history."""

import pytest

from perftriage.core.analysis.judge import judge_test
from perftriage.core.model.judgement import Shape, Verdict
from perftriage.core.model.series import NoHistory, Series
from tests.support.charts import FILED, commit, filed, history, hopping, judged, runs, spike, step

SHAPES = {
    "a lasting step": (step, Verdict.REGRESSION, Shape.STEP),
    "a spike": (spike, Verdict.NOISE, Shape.SPIKE),
    "two high points": (lambda at: 100 + 20 * (0 <= at < 2), Verdict.NOISE, Shape.SPIKE),
    "nothing": (lambda at: 100, Verdict.NOISE, Shape.FLAT),
    "a low baseline point": (lambda at: 120 - 20 * (at == -1), Verdict.NOISE, Shape.SPIKE),
    "a step that ended": (lambda at: 100 + 20 * (0 <= at < 8), Verdict.RECOVERED, Shape.STEP),
    "a step, half undone": (lambda at: step(at) - 10 * (at > 15), Verdict.REGRESSION, Shape.STEP),
    "a spike, then a gain": (lambda at: spike(at) - 10 * (at > 15), Verdict.NOISE, Shape.SPIKE),
    "a spike, then a loss": (lambda at: spike(at) + 10 * (at > 20), Verdict.UNCLEAR, Shape.STEP),
    "an old step, a spike": (lambda at: spike(at) - 30 * (at < -25), Verdict.NOISE, Shape.SPIKE),
    "a step the other way": (lambda at: 200 - step(at), Verdict.IMPROVEMENT, Shape.STEP),
    "a slope": (lambda at: 100 + 0.25 * at, Verdict.UNCLEAR, Shape.DRIFT),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SHAPES)
def test_plain_shapes_get_the_plain_answer(name, seed):
    shape, verdict, seen = SHAPES[name]
    judgement = judged(shape, later=40, seed=seed)
    assert (judgement.verdict, judgement.shape) == (verdict, seen)
    assert bool(judgement.would_settle) == (verdict is Verdict.UNCLEAR)


@pytest.mark.parametrize(
    ("shape", "verdict"),
    [
        (hopping(0.4, 0.4), Verdict.NOISE),
        (hopping(0.2, 0.9), Verdict.REGRESSION),
        (hopping(0.4, 1.0), Verdict.REGRESSION),
        (hopping(0.4, 0.4, moved=5), Verdict.REGRESSION),
        (hopping(0.4, 0.4, moved=20), Verdict.REGRESSION),
        (lambda at: 100 + 20 * (at % 10 < 5), Verdict.NOISE),
    ],
    ids=["same", "mix", "stuck", "moved", "low where high was", "long stays"],
)
def test_two_modes_are_noise_until_they_or_their_mix_move(shape, verdict):
    judgement = judged(shape, later=33)
    assert (judgement.verdict, judgement.shape) == (verdict, Shape.BIMODAL)
    assert "hops between" in judgement.reason


def test_a_small_lasting_step_in_a_quiet_test_is_real():
    judgement = judged(lambda at: 100 + 3 * (at >= 0), filed(100, 103), noise=0.3, later=12)
    assert judgement.verdict is Verdict.REGRESSION
    assert 2 < judgement.size.low < 3 < judgement.size.high < 4


def test_a_very_noisy_test_closes_more_often_with_more_runs():
    def closed(later):
        judgements = (judged(spike, noise=8, later=later, seed=seed) for seed in range(30))
        return sum(judgement.verdict.closable for judgement in judgements)

    assert closed(5) < 21 < closed(42)


@pytest.mark.parametrize("later", [1, 2, 3])
@pytest.mark.parametrize("shape", [step, spike])
def test_too_few_later_runs_are_unclear(shape, later):
    judgement = judged(shape, later=later)
    assert (judgement.verdict, judgement.shape) == (Verdict.UNCLEAR, Shape.TOO_FEW_POINTS)
    assert judgement.later_points == later
    assert f"{4 - later} more point" in judgement.would_settle


def test_too_few_earlier_runs_are_unclear():
    judgement = judged(spike, filed(first=1, last=2), before=2)
    assert judgement.verdict is Verdict.UNCLEAR
    assert "only 2 points" in judgement.reason


def test_two_low_runs_neither_end_a_step_nor_leave_it_standing():
    judgement = judged(lambda at: 100 + 20 * (0 <= at < 18))
    assert judgement.verdict is Verdict.UNCLEAR
    assert "may be coming back" in judgement.reason


def test_a_last_dip_does_not_close_a_level_that_keeps_dipping():
    judgement = judged(lambda at: step(at) - 25 * (at % 7 == 3 or at > 15))
    assert not judgement.verdict.closable


@pytest.mark.parametrize("later", [8, 12, 40, 200])
def test_one_high_latest_run_is_a_spike_but_two_may_be_a_new_level(later):
    def judgement(high):
        return judged(lambda at: spike(at) + 20 * (at >= later - high), later=later)

    assert judgement(0).chance < judgement(1).chance < 0.2
    assert judgement(2).verdict is Verdict.UNCLEAR


@pytest.mark.parametrize("later", [5, 12, 35, 100])
@pytest.mark.parametrize("noise", [0.5, 10, 25])
def test_a_level_plainly_above_is_never_closable_however_noisy_the_past(noise, later):
    for seed in range(10):
        past = runs(lambda at: 100 + 150 * (at % 9 == 0), noise=noise, later=0, seed=seed)
        today = runs(lambda at: 178, noise=noise, before=0, later=later, seed=seed)
        judgement = judge_test(filed(100, 178), history(past + today), risk=0.5)
        assert not judgement.verdict.closable
        assert judgement.chance >= 0.5


def test_a_fresh_large_step_is_not_closed_with_the_spike_before_it():
    def shape(at):
        return 100 + 60 * (at == -15) + 8 * (at in (0, 1)) + 40 * (at >= 9)

    assert not judged(shape, filed(100, 108), later=12).verdict.closable


def test_a_test_that_no_longer_visits_its_better_mode_is_not_closed():
    def shape(at):
        return 100 + 30 * (at % 4 > 0 if at < -20 else at % 2 if at < 0 else at % 13 != 12)

    assert not judged(shape, later=42).verdict.closable


def test_the_chance_grows_with_what_is_left_of_the_change():
    def chance(left):
        return judged(lambda at: spike(at) + left * (at > 0), later=8, noise=2).chance

    assert chance(0) < chance(3) < chance(5) < chance(20)
    assert chance(20) > 0.8


@pytest.mark.parametrize("factor", [1.2, 2, 8, 100])
def test_a_clean_step_is_likely_to_last_whatever_its_size(factor):
    values = runs(lambda at: 100, later=10)
    values[FILED:] = [value * factor for value in values[FILED:]]
    assert judge_test(filed(100, 100 * factor), history(values)).chance > 0.85


def test_the_risk_decides_what_is_closable_and_leaves_the_chance():
    series = history(runs(lambda at: spike(at) + 2 * (at > 0), later=12, noise=2))
    careful, bold = (judge_test(filed(), series, risk=risk) for risk in (0.01, 0.4))
    assert (careful.verdict, bold.verdict) == (Verdict.UNCLEAR, Verdict.NOISE)
    assert careful.chance == bold.chance


def test_a_young_report_gets_only_a_share_of_the_risk():
    young = judged(spike, later=5)
    series = history(runs(spike, later=5))
    assert judge_test(filed(), series, risk=1.5 * young.chance).verdict is Verdict.UNCLEAR
    assert judge_test(filed(), series, risk=3 * young.chance).verdict is Verdict.NOISE


def test_a_stay_in_the_worse_mode_is_not_closed_until_it_ends():
    def shape(at):
        return 100 + 20 * (at % 20 < 8)

    assert judged(shape, later=26).verdict is Verdict.UNCLEAR
    assert judged(shape, later=32).verdict is Verdict.NOISE


def test_modes_that_may_have_moved_are_not_closed():
    judgement = judged(hopping(0.4, 0.4, moved=4.5), later=14, noise=2.5)
    assert judgement.shape is Shape.BIMODAL
    assert not judgement.verdict.closable


@pytest.mark.parametrize("nothing", [NoHistory("the page was not found"), Series(())])
def test_no_history_is_never_closable(nothing):
    judgement = judge_test(filed(), nothing)
    assert judgement.verdict is Verdict.UNCLEAR
    assert "history" in judgement.would_settle


def test_a_recovery_says_when():
    series = history(runs(lambda at: 100 + 20 * (0 <= at < 8)))
    judgement = judge_test(filed(), series)
    assert judgement.recovered_commit == commit(FILED + 8)
    assert judgement.recovered_at == series.dates[FILED + 8]
    assert [(s.start, round(s.level, -1)) for s in judgement.segments] == [
        (0, 100),
        (FILED, 120),
        (FILED + 8, 100),
    ]


@pytest.mark.parametrize(
    ("higher_is_better", "compare", "lasting"),
    [
        (False, 80, Verdict.IMPROVEMENT),
        (True, 80, Verdict.REGRESSION),
        (True, 120, Verdict.IMPROVEMENT),
    ],
)
def test_direction(higher_is_better, compare, lasting):
    test = filed(100, compare, higher_is_better=higher_is_better)
    assert judged(lambda at: compare if at >= 0 else 100, test).verdict is lasting
    brief = judged(lambda at: compare if 0 <= at < 6 else 100, test).verdict
    assert brief is (Verdict.NOISE if lasting is Verdict.IMPROVEMENT else Verdict.RECOVERED)


@pytest.mark.parametrize(("old", "new"), [(4096, 4100), (0, 24), (-50, -40), (-5, 5)])
def test_exact_counters_with_zeros_and_negatives(old, new):
    test = filed(old, new)
    lasting = judged(lambda at: new if at >= 0 else old, test, noise=0)
    assert lasting.verdict is Verdict.REGRESSION
    assert lasting.size is None if old == 0 else lasting.size.percent > 0
    assert judged(lambda at: new if at == 0 else old, test, noise=0).verdict is Verdict.NOISE


def test_reasons_give_the_levels_and_the_place():
    assert judged(step, noise=0).reason == (
        f"It rose from 100.00 ns to 120.00 ns (+20%) at {commit(FILED)[:7]} (2026-02-22) "
        "and has stayed there for 20 points."
    )
    assert judged(spike, noise=0).reason == (
        "The filed point, 120.00 ns (+20%), was a spike: 19 points later the test is at "
        "100.00 ns (+0.0%)."
    )


def test_scores_order_the_verdicts():
    scores = [judged(spike).score, judged(step, later=2).score, judged(step).score]
    assert 0 <= scores[0] < scores[1] < scores[2] <= 1


def test_the_interval_covers_the_true_size():
    sizes = [judged(step, noise=3, later=12, seed=seed).size for seed in range(100)]
    assert sum(size.low <= 20 <= size.high for size in sizes) >= 90
