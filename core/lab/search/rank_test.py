"""Two commits head to head. Every claim that the search makes rests on a comparison.

Runs are compared only within their round, and by rank, so neither the machine's speed nor the
shape of the noise matters. A round is chosen before it is measured, so its samples are fresh.
"""

import math
from collections import defaultdict
from functools import cache, lru_cache
from itertools import count
from statistics import fmean, median

import numpy as np

from perftriage.core.lab.search.model import Span
from perftriage.core.lab.search.samples import Floats, Samples, noise_of
from perftriage.core.lab.search.shift_test import Sides, odds_against_shift, odds_of_shift

_Levels = tuple[float, ...]

_MIN_PAIRS = 2  # a round is part of a comparison if it runs just two commits, each this often

# How strongly a real change would order the runs, from barely to completely.
_TILTS = np.array([0.12, 0.35, 0.8, 1.5, 4.0])
_TILT_WEIGHTS = np.array([0.1, 0.15, 0.25, 0.25, 0.25])
_DISTURBED_ODDS = 0.05  # for each run
_MOST_DISTURBED = 3  # in a round
_SHIFT_WEIGHT = 0.2  # in the odds, where a change of some size is expected
_ODDS_TO_RULE_OUT = 20
_Z_95 = 1.96
_LARGEST_LOG_ODDS = 50.0


class Comparison:
    """`odds` is an e-value for "the later commit is worse": if it is not, the chance that the odds
    ever reach x is at most 1/x, however often they are looked at (Ville's inequality).
    """

    def __init__(self, rounds: list[Sides]) -> None:
        self._rounds = rounds
        self.pairs = sum(min(len(before), len(after)) for before, after in rounds)
        self._rises = sorted(b - a for before, after in rounds for a in before for b in after)
        self.rise = median(self._rises)  # the Hodges-Lehmann estimate
        if self.rise == 0:  # coarse values tie more often than not
            self.rise = fmean(self._rises)
        by_tilt = np.minimum(sum(_log_odds(*sides) for sides in rounds), _LARGEST_LOG_ODDS)
        self.odds = float(np.exp(by_tilt) @ _TILT_WEIGHTS)
        self.ceiling = math.inf  # a rise that the shift test has ruled out
        self._floor = -math.inf

    def expect(self, rise: float, to_rule_out: float) -> None:
        """Adds what the shift test says of a change of known size.

        A shift from one mode to the next can look like none, or like its opposite. So the ranks
        must lean the same way.
        """
        odds = odds_of_shift(self._rounds, rise)
        backed = odds if self.interval(1.0)[0] > 0 else min(odds, _ODDS_TO_RULE_OUT)
        self.odds += _SHIFT_WEIGHT * (backed - self.odds)
        if self.odds >= _ODDS_TO_RULE_OUT and self.rise > 0:
            self._floor = 0.0
        unseen = max(odds, self.odds) < 1 and self.rise < to_rule_out and self.interval()[1] < rise
        if unseen and odds_against_shift(self._rounds, to_rule_out) >= _ODDS_TO_RULE_OUT:
            self.ceiling = to_rule_out

    def interval(self, z: float = _Z_95) -> tuple[float, float]:
        """The rises that a rank test, stratified by round, would not reject."""
        variance = sum(len(a) * len(b) * (len(a) + len(b) + 1) / 12 for a, b in self._rounds)
        outside = max(0, math.floor(len(self._rises) / 2 - z * math.sqrt(variance) - 0.5))
        high = min(self._rises[-1 - outside], self.ceiling)
        return min(max(self._rises[outside], self._floor), self.rise), max(high, self.rise)

    @property
    def error(self) -> float:
        """The standard error of `rise`."""
        low, high = self.interval(1.0)
        return (high - low) / 2

    @property
    def noise(self) -> float:
        """The standard deviation of a run, outliers aside."""
        gaps = [
            abs(a - b)
            for sides in self._rounds
            for side in sides
            for index, a in enumerate(side)
            for b in side[:index]
        ]
        return noise_of(gaps)


def find_comparisons(samples: Samples) -> dict[Span, Comparison]:
    rounds: dict[Span, list[Sides]] = defaultdict(list)
    for batch in samples.batches:
        if len(batch.levels) == 2 and min(map(len, batch.levels.values())) >= _MIN_PAIRS:
            earlier, later = sorted(batch.levels)
            rounds[earlier, later].append(
                (tuple(batch.levels[earlier]), tuple(batch.levels[later]))
            )
    return {span: Comparison(sides) for span, sides in rounds.items()}


def pairs_to_reach(odds: float) -> int:
    """The smallest round whose odds are this high when the later commit always loses."""
    return next(pairs for pairs in count(_MIN_PAIRS) if _best_odds(pairs) >= odds)


@cache
def _best_odds(pairs: int) -> float:
    return Comparison([(tuple(range(pairs)), tuple(range(pairs, 2 * pairs)))]).odds


@lru_cache(maxsize=1024)  # every decision goes through all the earlier rounds again
def _log_odds(before: _Levels, after: _Levels) -> Floats:
    """For each tilt, how much likelier a change makes this round's order than chance does.

    The slowest few runs may have been disturbed, so this averages over leaving them out.
    """
    slowest_first = sorted(before + after, reverse=True)
    weights, log_odds = [], []
    for left_out, ceiling in enumerate(slowest_first[: _MOST_DISTURBED + 1]):
        if left_out and ceiling == slowest_first[left_out - 1]:
            continue
        earlier, later = ([x for x in side if x <= ceiling] for side in (before, after))
        wins = sum((b > a) + (b == a) / 2 for a in earlier for b in later)
        log_odds.append(_TILTS * wins - _log_mean_by_chance(len(earlier), len(later)))
        weights.append(math.comb(len(slowest_first), left_out) * _DISTURBED_ODDS**left_out)
    log_weights = np.log(weights)[:, None] - math.log(sum(weights))
    return np.asarray(np.logaddexp.reduce(log_odds + log_weights))


@cache
def _log_mean_by_chance(m: int, n: int) -> Floats:
    """log E[exp(tilt * wins)] for m runs against n in random order."""
    i = np.arange(1, m + 1)[:, None]
    factors = np.expm1(-_TILTS * (n + i)) / np.expm1(-_TILTS * i) * i / (n + i)
    return np.asarray(_TILTS * m * n + np.log(factors).sum(axis=0))
