"""Tests that hop between two levels. Higher values are worse here."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import NormalDist

from msgspec import Struct

from perftriage.core.analysis.changepoints.hops import SEPARATION
from perftriage.core.analysis.changepoints.levels import RobustLevel, level_of, shift_error
from perftriage.core.analysis.changepoints.patterns import Pattern

_LOOK_BACK = (100, 40)  # runs; the shorter look gets past an old step
_FEWEST_HOPS = 5  # three visits to each mode: a revert and a reapply make only two
_SMALLEST_SHARE = 0.1  # anything rarer is an outlier
_SMALLEST_MOVE = 0.01  # of the level
_FEWEST_IN_MODE = 3
_FEWEST_RUNS = 6
_RUNS_COMPARED = 40
# Standard normal scores: beyond the first a change is suspected, beyond the second it is found.
_SUSPECT, _SURE = 1.8, 3.1


class Modes(Struct, frozen=True):
    seen: slice
    low: RobustLevel
    high: RobustLevel
    hops: int

    @property
    def divide(self) -> float:
        return (self.low.value + self.high.value) / 2

    @property
    def ceiling(self) -> float:
        """A run above this belongs to neither mode."""
        return self.high.value + (self.high.value - self.low.value) / 2

    def offset(self, value: float) -> float:
        """How far a run is above the mode that it is nearer to."""
        return value - (self.high if value > self.divide else self.low).value


def find_modes(values: Sequence[float], stop: int) -> Modes | None:
    """The two modes that the test kept hopping between before `stop`, if it did."""
    for start in sorted({max(0, stop - runs) for runs in _LOOK_BACK}):
        if modes := _modes_in(values, slice(start, stop)):
            return modes
    return None


def _modes_in(values: Sequence[float], seen: slice) -> Modes | None:
    ordered = sorted(values[seen])
    count = len(ordered)
    fewest = max(_FEWEST_IN_MODE, math.ceil(_SMALLEST_SHARE * count))
    if count < 4 * fewest:
        return None
    # These two runs lie one in each mode, and the middle third between them is all but empty.
    lowest, highest = ordered[fewest - 1], ordered[-fewest]
    third = (highest - lowest) / 3
    between = bisect_left(ordered, highest - third) - bisect_left(ordered, lowest + third)
    if not third or between > fewest:
        return None
    split = bisect_left(ordered, (lowest + highest) / 2)
    low, high = level_of(ordered[:split]), level_of(ordered[split:])
    gap = high.value - low.value
    if gap <= max(SEPARATION * max(low.noise, high.noise), _SMALLEST_MOVE * abs(low.value)):
        return None
    sides = [value > low.value + gap / 2 for value in values[seen]]
    hops = sum(one != other for one, other in pairwise(sides))
    # An old level with a few outliers that happen to reach it is not a mode.
    halves = sides[: count // 2], sides[count // 2 :]
    habitual = all(_SMALLEST_SHARE <= sum(h) / len(h) <= 1 - _SMALLEST_SHARE for h in halves)
    return Modes(seen, low, high, hops) if habitual and hops >= _FEWEST_HOPS else None


def compare_modes(modes: Modes, later: Sequence[float]) -> Pattern | None:
    """Whether the runs since the filed point keep to the known modes, in the known mix.

    None when the modes do not describe them.
    """
    runs = later[-_RUNS_COMPARED:]
    if len(runs) < _FEWEST_RUNS:
        return Pattern.LONG_HOP
    lows = [value for value in runs if value <= modes.divide]
    highs = [value for value in runs if value > modes.divide]
    gap = modes.high.value - modes.low.value
    beyond = sum(value > modes.ceiling for value in highs)
    if _rose(modes.low, lows) or _rose(modes.high, highs) or beyond > len(runs) / 3:
        return Pattern.MODES_MOVED
    if sum(abs(value - modes.divide) < gap / 4 for value in runs) > len(runs) / 3:
        return None
    stay = len(list(takewhile(lambda value: value > modes.divide, reversed(later))))
    surprise = max(_mix_surprise(modes, len(highs), len(runs)), _stay_surprise(modes, stay))
    if surprise > _SURE and len(highs) >= _FEWEST_RUNS:
        return Pattern.MIX_MOVED
    return Pattern.HOP if lows and surprise <= _SUSPECT else Pattern.LONG_HOP


def _rose(mode: RobustLevel, runs: Sequence[float]) -> bool:
    if len(runs) < _FEWEST_IN_MODE:
        return False
    now = level_of(runs)
    least = max(_SURE * shift_error(mode, now), 2 * mode.noise, _SMALLEST_MOVE * abs(mode.value))
    return now.value - mode.value > least


def _mix_surprise(modes: Modes, highs: int, count: int) -> float:
    """The two-proportion score, with runs discounted by how long the test stays in a mode."""
    known = modes.low.count + modes.high.count
    share = modes.high.count / known
    hop_rate = min(modes.hops / (2 * known * share * (1 - share)), 1)
    variance = (1 / count + 1 / known) * (2 - hop_rate) / hop_rate
    turn = math.asin(math.sqrt(highs / count)) - math.asin(math.sqrt(share))
    return 2 * turn / math.sqrt(variance)


def _stay_surprise(modes: Modes, stay: int) -> float:
    """The normal score that is as unlikely as so long a stay in the high mode."""
    leaving = (modes.hops / 2 + 1) / (modes.high.count + 2)
    chance = (1 - leaving) ** max(stay - 1, 0)
    return -NormalDist().inv_cdf(min(max(chance, 1e-12), 0.5))
