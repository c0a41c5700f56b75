"""Telling a slope from a step. Cut into levels, a slope still climbs within each of them."""

import math
from collections.abc import Sequence
from itertools import pairwise

from perftriage.core.analysis.changepoints.levels import OUTLIER_NOISES, level_of, median

_RUNS_EACH_SIDE = 30
_SURE = 2.5  # standard errors
_STAIRS = 3
_LOW_STAIR = 6.0  # noises


def climbs_through(values: Sequence[float], steps: Sequence[int], at: int) -> bool:
    """Whether the rise at `at` is only part of a steady climb."""
    start, stop = max(0, at - _RUNS_EACH_SIDE), min(len(values), at + _RUNS_EACH_SIDE)
    edges = sorted({start, at, stop, *(step for step in steps if start < step < stop)})
    pieces = [values[a:b] for a, b in pairwise(edges)]
    centres = [median(piece) for piece in pieces]
    if at == start:
        return False
    offsets = [
        (index - (len(piece) - 1) / 2, value - centre)
        for piece, centre in zip(pieces, centres, strict=True)
        for index, value in enumerate(piece)
    ]
    noise = level_of([y for _, y in offsets]).noise
    rises = [new - old for old, new in pairwise(centres)]
    before = edges.index(at) - 1
    if _is_staircase(rises, before, noise):
        return True
    distance = (len(pieces[before]) + len(pieces[before + 1])) / 2
    return _sure_slope(offsets, noise) * distance > max(rises[before] / 3, 0)


def _is_staircase(rises: Sequence[float], at: int, noise: float) -> bool:
    """Whether the rise is one of several in a row, each too low to stand out."""
    low = [0 < rise < _LOW_STAIR * noise for rise in rises]
    starts = range(max(0, at - _STAIRS + 1), min(at, len(low) - _STAIRS) + 1)
    return any(all(low[start : start + _STAIRS]) for start in starts)


def _sure_slope(offsets: Sequence[tuple[float, float]], noise: float) -> float:
    """The least-squares slope with outliers pulled in, or 0 if it could be chance."""
    limit = OUTLIER_NOISES * noise
    pulled = [(x, -limit if y < -limit else limit if y > limit else y) for x, y in offsets]
    spread = sum(x * x for x, _ in pulled) or 1.0
    slope = sum(x * y for x, y in pulled) / spread
    error = math.sqrt(sum((y - slope * x) ** 2 for x, y in pulled) / len(pulled) / spread)
    return slope if slope > _SURE * error else 0.0
