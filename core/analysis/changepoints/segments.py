"""Where a series changes level: cut it generously, then join the pieces that do not differ.

Importing numpy would take longer than hundreds of verdicts do, and save little on so few runs.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import sub

from perftriage.core.analysis.changepoints.levels import RobustLevel, level_of, median
from perftriage.core.analysis.changepoints.modes import is_hop
from perftriage.core.model.judgement import Segment

SHORTEST_LEVEL = 3  # runs; anything shorter is a spike
# Two neighbouring pieces stay apart when their medians differ by all of these:
_ERRORS = 4.0  # standard errors, which allows for having tried every cut
_NOISES = 1.5  # times the noise of one run, so that a slow wander is not a flight of steps
_LONG_HISTORY = 400  # runs; a longer history wanders further, so that bar rises with its length
_FRACTION = 0.005  # of the level, unless the test is so quiet that less is plain to see:
_PLAIN_NOISES = 10.0
_AREA = 5e-5  # of the area under the whole chart, so that a long history keeps its main features

_MOST_PLACES = 150  # a longer piece is first tried at intervals
_PLACING_RUNS = 30
_PLAUSIBLE = 4.0  # a place within this log-likelihood of the best is not ruled out


def unitless(values: Sequence[float]) -> list[float]:
    """Fractions of the largest value, rounded so that no unit can break a tie or overflow."""
    peak = max(map(abs, values), default=0) or 1
    return [round(value / peak * 1e12) / 1e12 for value in values]


def find_segments(values: Sequence[float]) -> list[Segment]:
    """The levels of a `unitless` series, which together cover it."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return fit_segments(values, [])
    noise = _run_to_run_noise(values)
    edges, levels = _join(values, _cut(_without_spikes(values), noise), noise)
    for at, (old, new) in enumerate(pairwise(levels), 1):
        first = max(edges[at - 1] + SHORTEST_LEVEL, edges[at] - _PLACING_RUNS)
        last = min(edges[at + 1] - SHORTEST_LEVEL, edges[at] + _PLACING_RUNS)
        misfits = _misfits(values[first:last], old.value, new.value)
        edges[at] = first + misfits.index(min(misfits))
    steps = zip(edges[1:], pairwise(levels), strict=False)
    return fit_segments(values, [step for step, pair in steps if not is_hop(values, step, *pair)])


def fit_segments(values: Sequence[float], steps: Sequence[int]) -> list[Segment]:
    edges = pairwise([0, *steps, len(values)])
    return [Segment(start, stop, median(values[start:stop])) for start, stop in edges if stop]


def plausible_places(values: Sequence[float], before: slice, after: slice) -> range:
    """The indices at which the step between two adjacent stretches could as well have been."""
    old, new = level_of(values[before]), level_of(values[after])
    step, first = after.start, before.start + 1
    if old.value == new.value:
        return range(step, step + 1)
    misfits = _misfits(values[first : after.stop - 1], old.value, new.value)
    slack = _PLAUSIBLE * (max(old.noise, new.noise) / (new.value - old.value)) ** 2
    limit = misfits[step - first] + slack
    places = [index for index, misfit in enumerate(misfits, first) if misfit <= limit]
    return range(places[0], places[-1] + 1)


def _misfits(values: Sequence[float], old: float, new: float) -> list[float]:
    """How badly a step fits before each value, and after the last. An outlier counts as one run."""
    middle, height = (old + new) / 2, new - old
    leanings = [(value - middle) / height for value in values]
    capped = [-0.5 if lean < -0.5 else 0.5 if lean > 0.5 else lean for lean in leanings]
    return list(accumulate(capped, initial=0.0))


def _run_to_run_noise(values: Sequence[float]) -> float:
    """Steps hardly touch it. The divisors are these quantiles' values for normal noise."""
    moves: list[float] = sorted(map(abs, map(sub, values[1:], values)))
    # A coarse clock repeats itself more often than not, and is still noisy.
    return moves[len(moves) // 2] / 0.954 or moves[len(moves) * 3 // 4] / 1.627


def _without_spikes(values: Sequence[float]) -> list[float]:
    """The running median of five."""
    padded = [*values[3:1:-1], *values, *values[-3:-5:-1]]
    windows = zip(*(padded[shift:] for shift in range(5)), strict=False)
    return [window[2] for window in map(sorted, windows)]


def _cut(smooth: Sequence[float], noise: float) -> list[int]:
    """Binary segmentation, until no piece has a trend or a bump."""
    sums = list(accumulate([value - smooth[0] for value in smooth], initial=0.0))
    cuts, pieces = [], [(0, len(smooth))]
    while pieces:
        start, stop = pieces.pop()
        piece, count = smooth[start:stop], stop - start
        if count < 2 * SHORTEST_LEVEL or (spread := max(piece) - min(piece)) <= _NOISES * noise:
            continue
        places = range(start + SHORTEST_LEVEL, stop - SHORTEST_LEVEL + 1)
        cut, contrast = _best_cut(sums, start, stop, places)
        if max(math.sqrt(contrast * count), spread) > _ERRORS * noise:
            cuts.append(cut)
            pieces += [(start, cut), (cut, stop)]
    return sorted(cuts)


def _best_cut(sums: Sequence[float], start: int, stop: int, places: range) -> tuple[int, float]:
    """The place with the most contrast between its two sides, and that contrast."""
    if len(places) > _MOST_PLACES:
        stride = math.isqrt(len(places))
        rough = places.index(_best_cut(sums, start, stop, places[::stride])[0])
        places = places[max(rough - stride, 0) : rough + stride]
    origin = sums[start]
    mean = (sums[stop] - origin) / (stop - start)
    contrasts = [
        (surplus := sums[at] - origin - (at - start) * mean)
        * surplus
        / ((at - start) * (stop - at))
        for at in places
    ]
    best = max(contrasts)
    return places[contrasts.index(best)], best


def _join(
    values: Sequence[float], cuts: list[int], noise: float
) -> tuple[list[int], list[RobustLevel]]:
    """Joins the most alike neighbours first, until all differ."""
    edges = [0, *cuts, len(values)]
    levels = [level_of(values[start:stop]) for start, stop in pairwise(edges)]

    wander = _NOISES * max(math.log(len(values), _LONG_HISTORY) ** 2, 1)

    def distinctness(at: int) -> float:
        old, new = levels[at], levels[at + 1]
        # The last level is short only because it is not over.
        width = len(values) if at + 2 == len(levels) else min(old.count, new.count)
        return _distinctness(old, new, noise, width / len(values), wander)

    gaps = [distinctness(at) for at in range(len(cuts))]
    while gaps and (least := min(gaps)) < 1:
        at = gaps.index(least)
        del edges[at + 1], gaps[at]
        levels[at : at + 2] = [level_of(values[edges[at] : edges[at + 1]])]
        for near in range(max(at - 1, 0), min(at + 1, len(gaps))):
            gaps[near] = distinctness(near)
    return edges, levels


def _distinctness(
    old: RobustLevel, new: RobustLevel, noise: float, share_of_chart: float, wander: float
) -> float:
    """The difference between two levels, over the least that would be a step."""
    if old.value == new.value:
        return 0.0
    old_noise, new_noise = max(old.noise, noise), max(new.noise, noise)
    size = max(abs(old.value), abs(new.value))
    return abs(new.value - old.value) / max(
        _ERRORS * math.sqrt(old_noise**2 / old.count + new_noise**2 / new.count),
        wander * min(old_noise, new_noise),
        min(_FRACTION * size, _PLAIN_NOISES * noise),
        _AREA * size / share_of_chart,
    )
