"""Whether a change is still there at the bad end. One that is not has no culprit.

A change is undone where a later commit is back at the level before it. Only this module says so:
of a step by a comparison, of timeouts by a run that finishes, and of a creep by rough heights.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from perftriage.core.lab.search.model import Problem, RoundPlan, Span
from perftriage.core.lab.search.posterior import relative_noise
from perftriage.core.lab.search.state import SOUGHT_SHARE, Compared, SearchState, exceeds

_WORTH_A_PROBE = 0.25  # the weight of the rewrites between two measured commits
_OVERSHOOT = 2.0  # a step this many times the whole change was taken back somewhere
_Z_PLAIN = 1.3  # standard errors by which a probe must miss half of the step, either way
_LEAST_FALL = 1 / 3  # of the whole change: a height that falls this far did not last
_Z_FALL = 3.0
_MOST_RUNS = 6  # of a probe
_PAIRS_A_ROUND = 4
_LATER_BUILDS = 9  # to see a step in, where one run tells
_PURPOSE = "checking that the step lasts"


def undone_steps(state: SearchState) -> dict[Span, int]:
    """Each step that did not last, and a later commit that is back at its parent's level."""
    return {
        step: later
        for step in state.confirmed
        for good, later in sorted(state.comparisons, reverse=True)
        if good == step[0] and later > step[1] and _has_lasted(state, step, later) is False
    }


def undone_timeouts(problem: Problem, finished: set[int]) -> list[Span]:
    """Each commit that times out though its parent finishes, and a later one that finishes."""
    return [
        (at, min(later for later in finished if later > at))
        for at in sorted(problem.timed_out)
        if at - 1 in finished and at < max(finished)
    ]


def lasting_heights(state: SearchState, heights: Mapping[int, float]) -> dict[int, float]:
    """Leaves out the commits that stand well above a later one."""
    margin = max(_LEAST_FALL * state.whole.rise, _Z_FALL * math.sqrt(2) * state.whole.noise)
    return {
        at: height
        for at, height in heights.items()
        if at == state.ends[0]
        or all(height - later <= margin for after, later in heights.items() if after > at)
    }


def lasting_steps(state: SearchState) -> list[Span]:
    undone = undone_steps(state)
    return [step for step in state.confirmed if step not in undone]


def steps_to_blame(state: SearchState) -> list[Span]:
    """The lasting steps that are large enough, if the builds around them agree."""
    return [step for step in lasting_steps(state) if not state.is_too_small(step)]


def innermost_worse(state: SearchState) -> list[Span]:
    """The narrowest spans that are known to hold a step, which was not undone."""
    undone = undone_steps(state)
    worse = [s for s in state.comparisons if state.verdict(s) is Compared.WORSE and s not in undone]
    return [
        (good, bad)
        for good, bad in worse
        if not any(good <= a and b <= bad and (a, b) != (good, bad) for a, b in worse)
    ]


def _has_lasted(state: SearchState, step: Span, later: int) -> bool | None:
    """What the comparison of the step's parent with a later commit says, if anything yet."""
    return exceeds(state.comparisons[step[0], later], _lasting_rise(state, step))


def _lasting_rise(state: SearchState, step: Span) -> float:
    """How much of a step must be left for it to count."""
    return SOUGHT_SHARE * min(state.comparisons[step].rise, state.change_to_explain(step))


def plan_lasting_check(state: SearchState, step: Span) -> RoundPlan | None:
    """What to measure next, or None when nothing suggests that the step was undone."""
    parent, suspect = step
    rise, whole = state.comparisons[step].rise, state.whole.rise
    rewrites, overshoots = _rewrites_of(state.problem, step), rise > _OVERSHOOT * whole
    is_doubted = rewrites or overshoots
    heights = state.samples.heights
    later = sorted(at for at in heights if at > suspect)
    for at in later:
        if (parent, at) in state.comparisons:
            if _has_lasted(state, step, at) is None:
                return RoundPlan([parent, at], _PAIRS_A_ROUND, _PURPOSE)
            continue
        runs = len(state.samples.by_position[at])
        left = heights[at] - heights[parent] - _lasting_rise(state, step)
        is_plain = abs(left) > _Z_PLAIN * state.comparisons[step].noise / math.sqrt(runs)
        if not is_doubted and (left > 0 or not is_plain or state.inside(step)):
            continue
        if runs < _MOST_RUNS and (not is_plain or left < 0 and runs < 2):
            return _probe(state, step, at)
        if left < 0:
            return RoundPlan([parent, at], _PAIRS_A_ROUND, _PURPOSE)
    for gap in pairwise([suspect, *later]):
        inside = state.inside(gap)
        falls_here = overshoots and heights[gap[0]] - heights[gap[1]] > (rise - whole) / 2
        if inside and falls_here:
            return _probe(state, step, inside[len(inside) // 2])
        if likeliest := _likeliest(rewrites, gap, inside):
            return _probe(state, step, likeliest)
    return None


def plan_sweep(state: SearchState, step: Span) -> RoundPlan | None:
    """Runs later commits, since a repair by hand may leave no trace in the repository.

    A faint step gets fewer probes. Single commits are skipped, unless a few cheap runs cover all.
    """
    problem, horizon = state.problem, _horizon(state.problem, step)
    later = sorted(at for at in state.samples.by_position if at >= step[1])
    clarity = 1 / max(4 * relative_noise(state.comparisons[step]), 1) ** 2
    gaps = [[at for at in state.inside(gap) if at <= horizon] for gap in pairwise(later)]
    widest, unseen = max(gaps, key=len, default=[]), [at for gap in gaps for at in gap]
    if len(widest) >= 2 and len(later) <= clarity * _LATER_BUILDS:
        return _probe(state, step, widest[(len(widest) - 1) // 2 | 1])
    are_cheap = problem.builds_are_quick or problem.cheap.issuperset(unseen)
    if are_cheap and clarity == 1 and 0 < len(unseen) <= _LATER_BUILDS:
        return _probe(state, step, unseen[0])
    return None


def _horizon(problem: Problem, step: Span) -> int:
    """Beyond a hint that holds the step, the history has seen it last."""
    first, last = problem.hint or (0, 0)
    return last if first < step[1] <= last else problem.last


def may_finish_again(problem: Problem, onset: Span) -> int | None:
    """A commit after the onset of timeouts that may have undone them."""
    rewrites = _rewrites_of(problem, onset)
    gaps = pairwise(sorted(at for at in problem.timed_out if at >= onset[1]))
    found = (_likeliest(rewrites, gap, problem.inside(gap)) for gap in gaps)
    return next(filter(None, found), None)


def _rewrites_of(problem: Problem, step: Span) -> dict[int, float]:
    """The later commits that may have undone a step, each with its weight.

    Only reverts count beyond the horizon, and for a step that could still be narrowed.
    """
    (good, bad), horizon = step, _horizon(problem, step)
    if not problem.unmeasurable.issuperset(range(good + 1, bad)):
        horizon = bad
    weights: dict[int, float] = {}
    for suspect in range(good + 1, bad + 1):
        for at, weight in problem.rewrites.get(suspect, {}).items():
            if at > bad and (at <= horizon or weight >= 1):
                weights[at] = max(weight, weights.get(at, 0.0))
    return weights


def _likeliest(rewrites: Mapping[int, float], gap: Span, inside: Sequence[int]) -> int | None:
    """The commit to run between two that have the step, if they leave enough doubt."""
    if sum(rewrites.get(at, 0.0) for at in inside) < _WORTH_A_PROBE:
        return None
    return max(inside, key=lambda at: (rewrites.get(at, 0.0), -abs(at - sum(gap) / 2)))


def _probe(state: SearchState, step: Span, at: int) -> RoundPlan:
    positions = [*step, at] if state.needs_anchors(step) else [at]
    return RoundPlan(positions, state.probe_runs(step), _PURPOSE)
