"""Steps that nobody filed."""

import random

import pytest

from perftriage.core.analysis.scan.detect import find_lasting_steps
from perftriage.core.model.judgement import Verdict
from tests.support.charts import FILED, history, hopping, runs, spike, step


def found(values, **columns):
    return [(s.index, s.verdict) for s in find_lasting_steps([history(values, **columns)])[0]]


def test_a_step_has_its_levels_and_size():
    [(only,)] = find_lasting_steps([history(runs(step))])
    assert (only.index, round(only.before), round(only.after)) == (FILED, 100, 120)
    assert only.size.low < 20 < only.size.high


def test_each_step_has_a_direction():
    values = runs(lambda at: step(at) + 50 * (at < -40))
    assert found(values) == [(40, Verdict.IMPROVEMENT), (FILED, Verdict.REGRESSION)]
    assert found(values, higher_is_better=True) == [
        (40, Verdict.REGRESSION),
        (FILED, Verdict.IMPROVEMENT),
    ]


@pytest.mark.parametrize(
    "shape",
    [
        spike,
        hopping(0.4, 0.4),
        lambda at: 100 + 20 * (-10 <= at < 5),
        lambda at: 100 + 20 * (at >= 18),
    ],
    ids=["spike", "modes", "went away", "too young"],
)
def test_what_is_not_a_lasting_step(shape):
    assert found(runs(shape)) == []


def test_a_slope_is_one_creep_and_no_step():
    [(creep,)] = find_lasting_steps([history(runs(lambda at: 100 + 0.25 * at))])
    assert creep.verdict is Verdict.REGRESSION and creep.until - creep.index > 60


@pytest.mark.parametrize("seed", range(5))
def test_a_long_creep_in_noise_is_no_staircase_and_a_step_in_noise_is_no_creep(seed):
    rng = random.Random(seed)
    shapes = (lambda at: 100 + 0.1 * at, lambda at: 100 + 30 * (at > 150))
    series = [history([shape(at) * rng.gauss(1, 0.04) for at in range(300)]) for shape in shapes]
    assert [[s.until is not None for s in f] for f in find_lasting_steps(series)] == [
        [True],
        [False],
    ]


def test_a_brief_level_on_the_way_does_not_hide_a_step():
    assert found(runs(lambda at: step(at) + 20 * (at >= 3))) == [(FILED, Verdict.REGRESSION)]


def test_runs_on_a_faster_machine_do_not_hide_a_step():
    fast = {-30, -20, -10, -9, -8, -7, 11, 16, 17}
    values = runs(lambda at: step(at) * (0.8 if at in fast else 1), before=42, later=18)
    assert found(values) == [(42, Verdict.REGRESSION)]


@pytest.mark.parametrize(("before", "later"), [(8, 7), (10, 5), (20, 10), (55, 5)])
def test_a_few_short_series(before, later):
    shapes = [step, spike, lambda at: 100, lambda at: 100, lambda at: 100 + 10 * (at >= 0)]
    series = [
        history(runs(shape, before=before, later=later, noise=1.5, seed=seed))
        for seed, shape in enumerate(shapes)
    ]
    indices = [[s.index for s in steps] for steps in find_lasting_steps(series)]
    assert indices == [[before], [], [], [], [before]]


@pytest.mark.parametrize("values", [[], [1.0], [0.0] * 30, [7.0] * 30])
def test_nothing_to_find(values):
    assert found(values) == []


def test_many_awkward_series_raise_few_alarms_and_report_progress():
    source = random.Random(0)
    draws = [
        lambda: source.gauss(100, 3),
        lambda: 100 + source.paretovariate(1.5),
        lambda: source.gauss(source.choice([100, 130]), 1),
        lambda: source.choice([3, 3, 4]),
    ]
    series = [history([draw() for _ in range(60)]) for draw in draws for _ in range(150)]
    calls = []
    steps = find_lasting_steps(series, lambda done, total: calls.append((done, total)))
    assert sum(map(bool, steps)) <= 3
    assert calls[-1] == (600, 600)


def ramp(start, end, count):
    return [start + (end - start) * at / count for at in range(count)]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ([10] * 15 + ramp(10, 30, 60) + [30] * 10 + [17] * 30, [(True, 17)]),
        (ramp(10, 20, 80) + [14] * 30, [(True, 14)]),
        (ramp(10, 30, 60) + [30] * 10 + [25] * 30, [(True, 25)]),
        (ramp(10, 30, 60) + [30] * 10 + [10] * 30, []),
        ([10] * 20 + ramp(10, 30, 60) + ramp(30, 17, 40) + [17] * 20, [(True, 17)]),
        ([10] * 56 + [11] * 4 + [15] * 6 + [13] * 40, [(False, 13)]),
        ([10] * 30 + [50] * 20 + [40] * 30, [(False, 40)]),
        ([10] * 30 + [50] * 20 + [45] * 20 + [35] * 20, [(False, 35)]),
        ([10] * 30 + [20] * 20 + [60] * 20 + [30] * 20, [(False, None), (False, 30)]),
    ],
)
def test_a_partly_repaired_regression_has_todays_level(shape, expected):
    rng = random.Random(0)
    (steps,) = find_lasting_steps([history([level * rng.gauss(1, 0.01) for level in shape])])
    regressions = [s for s in steps if s.verdict is Verdict.REGRESSION]
    assert [(s.until is not None, s.latest and round(s.latest)) for s in regressions] == expected


@pytest.mark.parametrize("levels", [(100, 112, 160), (100, 148, 160)])
def test_two_steps_close_together_share_the_level_between_them(levels):
    values = runs(lambda at: levels[(at >= 0) + (at >= 7)], later=40, noise=0.3)
    [steps] = find_lasting_steps([history(values)])
    ends = [level for step in steps for level in (step.before, step.after)]
    assert ends == pytest.approx([levels[0], levels[1], levels[1], levels[2]], rel=0.01)


@pytest.mark.parametrize("length", [14, 18, 24])
def test_a_steep_climb_is_reported_whole(length):
    levels = [100 + 40 * min(max(at / length, 0), 1) for at in range(-40, 40 + length)]
    for rng in map(random.Random, range(20)):
        [steps] = find_lasting_steps([history([level * rng.gauss(1, 0.01) for level in levels])])
        assert 30 < sum(step.after - step.before for step in steps) < 48
