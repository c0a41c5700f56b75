"""Hops between two known modes are not steps."""

import random

import pytest

from perftriage.core.analysis.raw_series import judge_values
from perftriage.core.model.judgement import Verdict
from tests.support.charts import FILED, hopping, runs


def two_modes(seed, upper, count, pick):
    source, high, values = random.Random(seed), False, []
    for _ in range(count):
        high = pick(source, high)
        values.append(source.gauss(1, 0.004) * (upper if high else 1))
    return values


@pytest.mark.parametrize("share", [0.25, 0.5, 0.7])
@pytest.mark.parametrize("upper", [1.2, 9])
@pytest.mark.parametrize("count", [40, 80, 300])
def test_a_fixed_mix_has_no_steps(share, upper, count):
    for seed in range(5):
        values = two_modes(seed, upper, count, lambda source, _: source.random() < share)
        judged = judge_values(values)
        assert judged.steps == ()
        assert judged.verdict is not Verdict.REGRESSION


def test_long_stays_in_each_mode_are_seldom_steps():
    def pick(source, high):
        return high != (source.random() < 0.15)

    stepped = [bool(judge_values(two_modes(seed, 2, 150, pick)).steps) for seed in range(30)]
    assert sum(stepped) <= 3


@pytest.mark.parametrize("shape", [hopping(0.3, 1.0), hopping(0.4, 0.4, moved=30)])
def test_a_test_that_hops_can_still_step(shape):
    [step] = judge_values(runs(shape, later=40)).steps
    assert abs(step - FILED) <= 3
