"""Tests that hop between two levels. Higher values are worse here.

The median of such a test jumps from one mode to the other at the slightest change of the mix.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile
from operator import ne
from statistics import NormalDist

from msgspec import Struct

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
_SEPARATION = 6.0  # noises between two modes, so that no run could belong to both
_NEAR, _FAR = 30, 200  # runs on each side
_HOPS_NEAR = 10
_HABITUAL = 0.08  # hops in a run
_FEWEST_HABITUAL = 6
_NEW_MIX = 4.0  # standard errors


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
    if gap <= max(_SEPARATION * max(low.noise, high.noise), _SMALLEST_MOVE * abs(low.value)):
        return None
    sides = [value > low.value + gap / 2 for value in values[seen]]
    hops = _hops(sides)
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


def is_hop(values: Sequence[float], step: int, old: RobustLevel, new: RobustLevel) -> bool:
    """Whether the runs keep hopping between the two levels, in much the same mix on both sides."""
    if abs(new.value - old.value) < _SEPARATION * min(old.noise, new.noise):
        return False
    divide, start = (old.value + new.value) / 2, max(step - _FAR, 0)
    sides = [value > divide for value in values[start : step + _FAR]]
    before, after = sides[: step - start][-_NEAR:], sides[step - start :][:_NEAR]
    habitual = _hops(sides) >= max(_FEWEST_HABITUAL, _HABITUAL * len(sides))
    if not habitual and _hops(before + after) < _HOPS_NEAR:
        return False
    error = math.sqrt(1 / len(before) + 1 / len(after))
    if habitual:
        error *= _stickiness(sides[: step - start], sides[step - start :])
    return abs(_mix(after) - _mix(before)) < _NEW_MIX * error


def _hops(sides: Sequence[bool]) -> int:
    return sum(map(ne, sides, sides[1:]))


def _stickiness(*stretches: Sequence[bool]) -> float:
    """How many times less a mix is known than if each run had picked its mode afresh."""
    afresh = sum(2 * sum(sides) * (1 - sum(sides) / len(sides)) for sides in stretches)
    rate = min(sum(map(_hops, stretches)) / afresh, 1)
    return math.sqrt((2 - rate) / rate)


def _mix(sides: Sequence[bool]) -> float:
    """The share in the upper mode, on the arcsine scale, where only the count sets the error."""
    return 2 * math.asin(math.sqrt((sum(sides) + 0.5) / (len(sides) + 1)))
