"""Two commits head to head. Every claim that the search makes rests on a duel.

Launches are compared only within their round, and by rank, so neither the machine's speed nor the
shape of the noise matters. A round is chosen before it is measured, so its samples are fresh.
"""

import math
from collections import defaultdict
from functools import cache
from statistics import fmean, median

from perftriage.core.lab.search.readings import Readings

Span = tuple[int, int]  # an earlier and a later position
_Sides = tuple[list[float], list[float]]  # their levels in one round

MIN_PAIRS = 3  # a round is part of a duel if it launches just two commits, each this often

# How strongly a real change would order the launches, from barely to completely.
_TILTS = (0.12, 0.35, 0.8, 1.5, 4.0)
_TILT_WEIGHTS = (0.1, 0.15, 0.25, 0.25, 0.25)
_Z_95 = 1.96
_LARGEST_LOG_ODDS = 50.0


class Duel:
    """`odds` is an e-value for "the later commit is worse": if it is not, the chance that the odds
    ever reach x is at most 1/x, however often they are looked at (Ville's inequality).
    """

    def __init__(self, rounds: list[_Sides]) -> None:
        self._rounds = rounds
        self.pairs = sum(min(len(before), len(after)) for before, after in rounds)
        self._rises = sorted(b - a for before, after in rounds for a in before for b in after)
        self.rise = median(self._rises)  # the Hodges-Lehmann estimate
        if self.rise == 0:  # coarse values tie more often than not
            self.rise = fmean(self._rises)
        self.odds = self._odds()

    def _odds(self) -> float:
        wins = sum((rise > 0) + (rise == 0) / 2 for rise in self._rises)
        odds = 0.0
        for tilt, weight in zip(_TILTS, _TILT_WEIGHTS, strict=True):
            by_chance = sum(_log_mean_tilt(len(a), len(b), tilt) for a, b in self._rounds)
            odds += weight * math.exp(min(tilt * wins - by_chance, _LARGEST_LOG_ODDS))
        return odds

    def interval(self, z: float = _Z_95) -> tuple[float, float]:
        """The rises that a rank test, stratified by round, would not reject."""
        variance = sum(len(a) * len(b) * (len(a) + len(b) + 1) / 12 for a, b in self._rounds)
        outside = max(0, math.floor(len(self._rises) / 2 - z * math.sqrt(variance) - 0.5))
        return min(self._rises[outside], self.rise), max(self._rises[-1 - outside], self.rise)

    @property
    def error(self) -> float:
        """The standard error of `rise`."""
        low, high = self.interval(1.0)
        return (high - low) / 2

    @property
    def noise(self) -> float:
        """The standard deviation of a launch, outliers aside."""
        gaps = [
            abs(a - b)
            for sides in self._rounds
            for side in sides
            for index, a in enumerate(side)
            for b in side[:index]
        ]
        return 1.05 * median(gaps)


def find_duels(readings: Readings) -> dict[Span, Duel]:
    rounds: dict[Span, list[_Sides]] = defaultdict(list)
    for batch in readings.batches:
        if len(batch.levels) == 2 and min(map(len, batch.levels.values())) >= MIN_PAIRS:
            earlier, later = sorted(batch.levels)
            rounds[earlier, later].append((batch.levels[earlier], batch.levels[later]))
    return {span: Duel(sides) for span, sides in rounds.items()}


@cache
def _log_mean_tilt(m: int, n: int, tilt: float) -> float:
    """log E[exp(tilt * U)] for the Mann-Whitney count U of m against n launches in random order."""
    return tilt * m * n + sum(
        math.log(math.expm1(-tilt * (n + i)) / math.expm1(-tilt * i) * i / (n + i))
        for i in range(1, m + 1)
    )
