import random
from itertools import combinations
from statistics import fmean

import pytest

from perftriage.core.lab.search.rank_test import Comparison
from perftriage.core.lab.search.shift_test import odds_against_shift, odds_of_shift


def three_modes(shift, seed):
    rng = random.Random(seed)

    def side(level):
        return tuple(level + rng.choice((-0.25, 0, 0.2)) + rng.gauss(0, 0.01) for _ in range(6))

    return [(side(0), side(shift)) for _ in range(3)]


def test_by_chance_a_round_leaves_the_odds_as_they_were():
    earlier, levels = three_modes(0.06, 1)[:1], (0.0, 0.01, 0.06, 0.07, 0.2, 0.26, 0.3)
    splits = [
        (tuple(x for x in levels if x not in after), after) for after in combinations(levels, 3)
    ]
    mean = fmean(odds_of_shift([*earlier, split], 0.06) for split in splits)
    assert mean == pytest.approx(odds_of_shift(earlier, 0.06))


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_smaller_than_the_gaps_between_modes_is_seen_or_ruled_out(seed):
    shifted, alike = three_modes(0.06, seed), three_modes(0, seed)
    assert odds_of_shift(shifted, 0.06) > 1000 > Comparison(shifted).odds
    assert odds_of_shift(alike, 0.06) < 1
    assert odds_against_shift(alike, 0.03) > 20 > odds_against_shift(shifted, 0.03)
