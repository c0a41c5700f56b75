import random
from itertools import combinations
from statistics import fmean

import pytest

from perftriage.core.lab.search.rank_test import Comparison, pairs_to_reach


def every_split(levels, size):
    for chosen in combinations(range(len(levels)), size):
        before = tuple(levels[at] for at in chosen)
        after = tuple(level for at, level in enumerate(levels) if at not in chosen)
        yield Comparison([(before, after)])


@pytest.mark.parametrize(("launches", "earlier"), [(4, 2), (7, 3), (10, 5)])
def test_the_odds_average_one_when_the_commits_are_alike(launches, earlier):
    odds = fmean(comparison.odds for comparison in every_split(range(launches), earlier))
    assert odds == pytest.approx(1)


@pytest.mark.parametrize("levels", [[1] * 8, [1, 1, 1, 1, 2, 2, 2, 2], [0, 0, 1, 1, 1, 2, 2, 9]])
def test_ties_never_inflate_the_odds(levels):
    assert fmean(comparison.odds for comparison in every_split(levels, 4)) <= 1


def test_looking_after_every_round_keeps_the_error_rate():
    rng = random.Random(0)

    def ever_reaches(odds):
        rounds = []
        for _ in range(10):
            rounds.append(tuple(tuple(rng.random() for _ in range(3)) for _ in range(2)))
            if Comparison(rounds).odds >= odds:
                return True
        return False

    assert fmean(ever_reaches(10) for _ in range(300)) <= 0.1


def test_rounds_are_not_compared_with_each_other():
    slow, fast = ((100.0, 101.0), (102.0, 103.0)), ((0.0, 1.0), (2.0, 3.0))
    assert Comparison([slow, fast]).odds == Comparison([fast, fast]).odds
    assert Comparison([slow, fast]).rise == 2


def test_a_round_of_the_advised_size_can_win_and_a_smaller_one_cannot():
    def best(pairs):
        return Comparison([(tuple(range(pairs)), tuple(range(50, 50 + pairs)))]).odds

    pairs = pairs_to_reach(100)
    assert best(pairs - 1) < 100 <= best(pairs)


def test_the_noise_of_a_run_stays_small_when_many_are_disturbed():
    rng = random.Random(0)
    runs = [rng.gauss(0, 0.01) + rng.uniform(0.1, 1) * (number % 5 < 2) for number in range(40)]
    assert 0.005 < Comparison([(tuple(runs[:20]), tuple(runs[20:]))]).noise < 0.1
