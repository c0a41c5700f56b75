"""Telling a step from a hop between two modes.

The median of a test with two modes jumps from one to the other at the slightest change of the mix.
"""

import math
from collections.abc import Sequence
from operator import ne

from perftriage.core.analysis.changepoints.levels import RobustLevel

SEPARATION = 6.0  # noises between two modes, so that no run could belong to both
_NEAR, _FAR = 30, 200  # runs on each side
_HOPS_NEAR = 10
_HABITUAL = 0.08  # hops in a run
_FEWEST_HOPS = 6
_SURE = 4.0  # standard errors


def is_hop(values: Sequence[float], step: int, old: RobustLevel, new: RobustLevel) -> bool:
    """Whether the runs keep hopping between the two levels, in much the same mix on both sides."""
    if abs(new.value - old.value) < SEPARATION * min(old.noise, new.noise):
        return False
    divide, start = (old.value + new.value) / 2, max(step - _FAR, 0)
    sides = [value > divide for value in values[start : step + _FAR]]
    before, after = sides[: step - start][-_NEAR:], sides[step - start :][:_NEAR]
    habitual = _hops(sides) >= max(_FEWEST_HOPS, _HABITUAL * len(sides))
    if not habitual and _hops(before + after) < _HOPS_NEAR:
        return False
    error = math.sqrt(1 / len(before) + 1 / len(after))
    if habitual:
        error *= _stickiness(sides[: step - start], sides[step - start :])
    return abs(_mix(after) - _mix(before)) < _SURE * error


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
