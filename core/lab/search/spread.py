"""A change that many commits share, a little each.

A commit that is neither good nor bad prompts probes, until no gap between measured commits holds
much of the change. A survey then runs those commits in one round, and only its samples decide.
"""

import math
from collections.abc import Mapping
from itertools import combinations, pairwise
from statistics import median

import numpy as np
from msgspec import Struct

from perftriage.core.lab.search.model import RoundPlan, Span
from perftriage.core.lab.search.state import SearchState
from perftriage.core.lab.search.undone import lasting_heights

_STEP_SHARE = 0.2  # of the whole change: a commit that holds this much stands out
_LEAST_SPREAD = 1 / 3  # of the whole change
_LARGEST_GAP = 0.4  # of what is spread
_SLIVER = 1 / 12  # of it: too little to tell from none

_Z_BETWEEN = 3.0
_RUNS_TO_BE_BETWEEN = 3
_MOST_PROBED = 24
_MOST_RUNS = 8  # of one commit in a round
_FEWEST_SURVEYED, _MOST_SURVEYED = 4, 10  # no other round has as many commits
_MOST_SURVEYS = 3


class SpreadChange(Struct, frozen=True):
    span: Span
    steps: list[Span]  # the commits that stand out from it


def find_spread(state: SearchState) -> SpreadChange | None:
    """What the last survey showed."""
    surveys = _surveys(state)
    if not surveys or not _is_spread(state, surveys[-1]):
        return None
    _, steps = _gaps(state, surveys[-1])
    return SpreadChange(_ramp(lasting_heights(state, state.samples.heights), steps), steps)


def stands_out(state: SearchState, step: Span) -> bool:
    """Whether a commit holds enough of the change to be blamed beside a spread, or may yet."""
    comparison = state.comparisons.get(step)
    return comparison is None or comparison.rise >= _STEP_SHARE * state.whole.rise


def plan_survey(state: SearchState) -> RoundPlan | None:
    """What to measure next, or None when the change does not look spread out."""
    ends = state.ends
    if len(_surveys(state)) >= _MOST_SURVEYS or not _some_commit_is_between(state):
        return None
    heights = _never_falling(state)
    noise = state.comparisons[ends].noise / state.comparisons[ends].rise
    runs = min(1 + int((10 * noise) ** 2), _MOST_RUNS)
    if len(state.samples.heights) < _MOST_PROBED and (gap := _gap_to_split(state, heights)):
        inside = _unexplored(state, gap)
        probe = inside[len(inside) // 2]
        positions = [ends[0], probe, ends[1]] if state.machine_varies else [probe]
        return RoundPlan(positions, runs, "narrowing the range")
    surveyed = _thinned(heights)
    if len(surveyed) < _FEWEST_SURVEYED or not _is_spread(state, surveyed):
        return None
    return RoundPlan(list(surveyed), min(runs + 2, _MOST_RUNS), "surveying the range")


def _unexplored(state: SearchState, gap: Span) -> list[int]:
    """A gap's commits, apart from the stretch whose measured ones did not last."""
    inside = state.inside(gap)
    lifted = [at for at in inside if at in state.samples.heights]
    return [at for at in inside if not (lifted and lifted[0] <= at <= lifted[-1])]


def _never_falling(state: SearchState) -> dict[int, float]:
    """The heights, with neighbours that are out of order averaged. It keeps probes off noise."""
    from scipy.optimize import isotonic_regression  # slow to import, and few searches come here

    heights = dict(sorted(lasting_heights(state, state.samples.heights).items()))
    runs = [len(state.samples.by_position[at]) for at in heights]
    fitted = isotonic_regression(list(heights.values()), weights=runs).x
    return dict(zip(heights, fitted.tolist(), strict=True))


def _surveys(state: SearchState) -> list[dict[int, float]]:
    return [
        lasting_heights(state, {at: median(levels) for at, levels in batch.levels.items()})
        for batch in state.samples.batches
        if len(batch.levels) >= _FEWEST_SURVEYED
    ]


def _some_commit_is_between(state: SearchState) -> bool:
    whole, heights = state.whole, state.samples.heights
    low, high = (heights[end] for end in state.ends)
    noise = whole.noise if state.machine_varies else state.samples.scatter
    for at in lasting_heights(state, heights):
        levels = state.samples.by_position[at]
        doubt = _Z_BETWEEN * math.hypot(
            noise / math.sqrt(len(levels)), noise / math.sqrt(whole.pairs)
        )
        margin = max(doubt, _STEP_SHARE * whole.rise)
        if len(levels) >= _RUNS_TO_BE_BETWEEN and low + margin < heights[at] < high - margin:
            return True
    return False


def _gaps(state: SearchState, heights: Mapping[int, float]) -> tuple[dict[Span, float], list[Span]]:
    """The rise of each gap between measured commits, and apart from them the steps."""
    rises = {gap: heights[gap[1]] - heights[gap[0]] for gap in pairwise(sorted(heights))}
    least = _STEP_SHARE * state.whole.rise
    steps = [gap for gap, rise in rises.items() if rise >= least and not state.inside(gap)]
    return {gap: rise for gap, rise in rises.items() if gap not in steps}, steps


def _gap_to_split(state: SearchState, heights: Mapping[int, float]) -> Span | None:
    """One that holds much of the change, or some of it and far more commits than the others."""
    rises, _ = _gaps(state, heights)
    total = sum(rises.values())
    if total < _LEAST_SPREAD * state.whole.rise:
        return None
    rising = {gap: rise for gap, rise in rises.items() if rise > _SLIVER * total}
    usual = median([bad - good for good, bad in rising] or [0])
    worthwhile = [
        gap
        for gap, rise in rising.items()
        if _unexplored(state, gap)
        if rise > _STEP_SHARE * total or gap[1] - gap[0] > 2 * usual + 1
    ]
    return max(worthwhile, key=rising.__getitem__, default=None)


def _thinned(heights: Mapping[int, float]) -> dict[int, float]:
    """Leaves out the commits whose neighbours differ least."""
    kept = sorted(heights)
    while len(kept) > _MOST_SURVEYED:
        around = zip(kept, kept[1:], kept[2:], strict=False)
        kept.remove(min(around, key=lambda three: heights[three[2]] - heights[three[0]])[1])
    return {at: heights[at] for at in kept}


def _is_spread(state: SearchState, heights: Mapping[int, float]) -> bool:
    rises, _ = _gaps(state, heights)
    total, whole = sum(rises.values()), state.whole.rise
    return total >= _LEAST_SPREAD * whole and max(rises.values(), default=0) <= _LARGEST_GAP * total


def _ramp(heights: Mapping[int, float], steps: list[Span]) -> Span:
    """The measured commits between which a steady rise, beside the steps, fits best."""
    positions = sorted(heights)
    levels = np.array([heights[at] for at in positions])
    fixed = [np.ones(len(positions)), *(np.array(positions) >= bad for _, bad in steps)]

    def misfit(span: Span) -> float:
        shapes = np.column_stack([*fixed, np.clip(positions, *span)])
        fitted = shapes @ np.linalg.lstsq(shapes, levels, rcond=None)[0]
        return float(np.square(levels - fitted).sum())

    return min(combinations(positions, 2), key=misfit)
