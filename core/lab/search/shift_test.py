"""Odds that two commits differ by about a known amount, for noise with several modes.

Ranks learn little when a run may land in any of several modes that lie further apart than the
change. This test learns where the modes are, and asks on which side of its mode each run lies.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from perftriage.core.lab.search.samples import Floats

Sides = tuple[tuple[float, ...], tuple[float, ...]]  # two commits' levels in one round

_WIDTHS_TO_A_SHIFT = 3  # of the kernel that smooths the runs
_STAKES = np.array([0.35, 0.7, 1.4])  # how far the learnt noise is trusted
_LARGEST_LOG_ODDS = 50.0


def odds_of_shift(rounds: Sequence[Sides], shift: float) -> float:
    """An e-value, like a comparison's odds, for "the second side lies higher by about `shift`"."""
    total = sum(_log_odds(tuple(rounds[: at + 1]), shift) for at in range(len(rounds)))
    return float(np.exp(np.minimum(total, _LARGEST_LOG_ODDS)).mean())


def odds_against_shift(rounds: Sequence[Sides], shift: float) -> float:
    """An e-value for "the sides are alike", where the second may instead lie higher by `shift`."""
    undone = [(tuple(level - shift for level in after), before) for before, after in rounds]
    return odds_of_shift(undone, shift)


@lru_cache(maxsize=1024)  # every decision goes through all the earlier rounds again
def _log_odds(rounds: tuple[Sides, ...], shift: float) -> Floats:
    """The last round's factor. No score depends on which side a run of that round belongs to."""
    before, after = rounds[-1]
    levels = np.array(before + after)
    earlier = np.array([x for a, b in rounds[:-1] for x in (*a, *(level - shift for level in b))])

    def density(at: Floats) -> Floats:
        either = _near(at, levels, shift) + _near(at, levels - shift, shift)
        return _near(at, earlier, shift) + either / 2

    scores = np.outer(np.log(density(levels - shift) / density(levels)), _STAKES)
    return np.asarray(scores[len(before) :].sum(axis=0) - _log_mean_by_chance(scores, len(after)))


def _near(at: Floats, levels: Floats, shift: float) -> Floats:
    distances = (at[:, None] - levels) * _WIDTHS_TO_A_SHIFT / shift
    return np.asarray((np.hypot(1, np.minimum(abs(distances), 1e6)) ** -3).sum(axis=1))


def _log_mean_by_chance(scores: Floats, count: int) -> Floats:
    """log E[exp(the sum of `count` rows)], over every way to choose them."""
    sums = np.full((count + 1, scores.shape[1]), -np.inf)
    sums[0] = 0
    for row in scores:
        sums[1:] = np.logaddexp(sums[1:], sums[:-1] + row)
    return np.asarray(sums[count] - math.log(math.comb(len(scores), count)))
