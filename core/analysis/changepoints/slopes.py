"""Slopes: a creep over a whole stretch, and a climb that passes for a step at one point."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from perftriage.core.analysis.changepoints.levels import OUTLIER_NOISES, level_of, median

_BLOCKS = (4, 8, 16, 32)  # points; a level is the median of a block, and noise needs longer ones
_STEEP_BLOCK = 2  # for a creep so short that longer blocks take it for a jump
_FEWEST_STEEP = 11  # points; a shorter climb is judged as a step
_FEWEST_BLOCKS = 5
SMALLEST_CREEP = 0.10  # of the level; machines wander by less
_ROUNDING = 1 + 1e-9  # so that a change of just that size is judged alike in every unit
_IN_NOISES = 8  # over the root of a block's length
_LARGEST_JUMP = 0.4  # of the whole change, over two blocks
_LARGEST_RELAPSE = 0.25
_EDGE = 0.1  # the share of the change before it counts as begun, and after it counts as ended
_RUNS_EACH_SIDE = 30
_SURE = 2.5  # standard errors
_STAIRS = 3
_LOW_STAIR = 6.0  # noises


class Creep(Struct, frozen=True):
    start: int  # the first point that has moved
    stop: int  # the first point of the final level
    before: float
    after: float


def noise_of(values: Sequence[float]) -> float:
    """The usual distance between two neighbours."""
    return median([abs(b - a) for a, b in pairwise(values)])


def find_creep(values: Sequence[float]) -> Creep | None:
    """The creep from the values' first level to their last, if that is how they got there."""
    blocks = [block for block in _BLOCKS if len(values) >= block * _FEWEST_BLOCKS]
    creeps = (_creep(values, block) for block in (*blocks, _STEEP_BLOCK) if blocks)
    return next(filter(None, creeps), None)


def _creep(values: Sequence[float], block: int) -> Creep | None:
    before, after = median(values[: block + 1]), median(values[-block - 1 :])
    change = after - before
    if abs(change) <= SMALLEST_CREEP * abs(before) * _ROUNDING:
        return None
    if abs(change) * block**0.5 <= _IN_NOISES * noise_of(values):
        return None
    starts = range(0, len(values) - block + 1, block)
    done = [(median(values[at : at + block]) - before) / change for at in starts]
    # A step inside a block shows in two of them, so a jump is taken over two.
    jump = max(b - a for a, b in zip(done, done[2:], strict=False))
    relapse = max(peak - now for peak, now in zip(accumulate(done, max), done, strict=True))
    if jump > max(_LARGEST_JUMP, 3 / len(done)) or relapse > _LARGEST_RELAPSE:
        return None
    first = max((at for at, share in enumerate(done) if share <= _EDGE), default=0)
    last = next((b for b in range(first, len(done)) if done[b] >= 1 - _EDGE), len(done) - 1)
    # A creep that is still going on ends a little early, so that points after it bear it out.
    stop = min(starts[last] + block, len(values) - 2 * _BLOCKS[0]) - 1
    start = min(starts[first] + 1, stop)
    is_too_short = block == _STEEP_BLOCK and stop - start < _FEWEST_STEEP
    return None if is_too_short else Creep(start, stop, before, after)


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
