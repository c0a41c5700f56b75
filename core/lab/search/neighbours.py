"""Telling a commit from its neighbours: which builds to add, and the range that is left."""

import math
from itertools import accumulate

from perftriage.core.lab.search.build_model import Places
from perftriage.core.lab.search.model import RoundPlan, Span
from perftriage.core.lab.search.state import SearchState

_SURE = 0.99  # of the place of a step
_LIKELY = 0.97  # that there is a step at all, to name a range
_LEAST_DOUBT, _MOST_DOUBT = 0.001, 0.05
_CHEAP_RUNS = 15
_DOUBT_FOR_NOISE = 3.0
_NOTABLE_SPREAD = 1 / 10  # of the change between the ends
_SURE_OF_SPREAD = 0.9
_BUILDS_TO_SEE_SPREAD = 5
_BUILDS_A_SIDE = 5
_REPEATS_TO_TRUST = 6
_MOST_BUILDS = 22
_FINE_ERROR = 0.08  # of a step: a build that is measured this well needs no more runs
_MOST_RUNS = 40  # of one build
_MOST_RUNS_A_ROUND = 2
_PURPOSE = "comparing with other builds"


def builds_differ(state: SearchState) -> bool:
    """Whether they differ by so much that two of them, head to head, cannot steer the search."""
    heights, notable = state.samples.heights, _NOTABLE_SPREAD * state.whole.rise
    strays = (min(abs(one - heights[end]) for end in state.ends) for one in heights.values())
    if len(heights) < _BUILDS_TO_SEE_SPREAD or max(strays) < notable:
        return False
    return state.builds.places().chance_of_spread(notable) >= _SURE_OF_SPREAD


def separates(state: SearchState, step: Span) -> bool:
    """Whether the builds from the step on lie above those before it, beyond their spread."""
    return _doubt(state, step) <= max(_doubt_to_stop_at(state), 1 - _SURE)


def is_settled(state: SearchState, step: Span) -> bool:
    """Whether it separates them so clearly that no more builds are worth their cost."""
    return _doubt(state, step) <= _doubt_to_stop_at(state)


def _doubt(state: SearchState, step: Span) -> float:
    if state.problem.is_known_cause:
        return 0.0
    return 1 - state.builds.places(step).chances.get(step, 0.0)


def _doubt_to_stop_at(state: SearchState) -> float:
    """In a long and noisy search, the last doubt would take hundreds of runs to remove."""
    heights = state.builds.heights
    runs = sum(len(build.runs) for build in heights.builds.values())
    dear = min(_LEAST_DOUBT * (runs / _CHEAP_RUNS) ** 3, _DOUBT_FOR_NOISE * heights.run_error**4)
    return min(max(dear, _LEAST_DOUBT), _MOST_DOUBT)


def likeliest_step(state: SearchState) -> Span:
    chances = state.builds.places().chances
    return max(chances, key=chances.__getitem__)


def range_of_step(state: SearchState) -> Span | None:
    """The commits among which the change lies. None if the ends may differ by offsets alone."""
    places = state.builds.places()
    return (
        _around(places, likeliest_step(state)) if sum(places.chances.values()) >= _LIKELY else None
    )


def plan_builds(state: SearchState, step: Span | None = None) -> RoundPlan | None:
    """What could still settle a step, or the place of the whole change. None if nothing could."""
    places, heights = state.builds.places(step), state.builds.heights
    span = _around(places, step or likeliest_step(state))
    rise = min(state.comparisons[step].rise / state.whole.rise, 1) if step else 1
    spread = places.spread / state.whole.rise
    fine = max(_FINE_ERROR * rise, spread / 2)
    rough = [
        at
        for at in heights.builds
        if heights.error(at) > fine or span[0] <= at <= span[1] and state.samples.runs_of(at) < 2
        if state.samples.runs_of(at) < _MOST_RUNS
    ]
    new = []
    if len(heights.builds) < _MOST_BUILDS:
        new = _splitting(state, places, span, step) or _beside(state, step or span)
    # Runs of the builds in doubt come first, as long as noise blurs them more than offsets do.
    inside = [at for at in rough if span[0] < at < span[1]] or [at for at in rough if at in span]
    in_doubt = [at for at in rough if at in step] if step else inside
    blurred = [at for at in in_doubt if heights.error(at) > max(spread, 2 * fine)]
    near = sorted(rough, key=lambda at: abs(at - sum(span) / 2))[: 2 * _BUILDS_A_SIDE]
    if not (blurred or new or near):
        return None
    probe = new[0] if new and not blurred else max(blurred or near, key=heights.error)
    runs = min(math.ceil((heights.run_error / max(spread, 2 * fine)) ** 2), _MOST_RUNS_A_ROUND)
    positions = [probe]
    may_drift = heights.repeats < _REPEATS_TO_TRUST and builds_differ(state)  # it looks the same
    if heights.drifting or state.machine_varies or may_drift:
        positions = sorted({probe, *(step or state.ends)})
    return RoundPlan(positions, runs, _PURPOSE)


def _around(places: Places, gap: Span) -> Span:
    """Widens a gap until it surely holds the step, if there is one."""
    gaps, chances = list(places.chances), list(places.chances.values())
    enough = min(sum(chances), 1) - (1 - _SURE) / 2
    below = [0.0, *accumulate(chances)]
    spans = (
        (gaps[first][0], gaps[last][1])
        for first in range(len(gaps))
        for last in range(first, len(gaps))
        if gaps[first][0] <= gap[0] and gap[1] <= gaps[last][1]
        if below[last + 1] - below[first] >= enough
    )
    return min(spans, key=lambda span: span[1] - span[0])


def _splitting(state: SearchState, places: Places, span: Span, step: Span | None) -> list[int]:
    """A commit of the likeliest gap that has any: the step's own neighbour, or else the middle."""
    gaps = [
        gap
        for gap, chance in places.chances.items()
        if span[0] <= gap[0] < span[1] and chance > (1 - _SURE) / 4 and state.inside(gap)
    ]
    inside = state.inside(max(gaps, key=places.chances.__getitem__)) if gaps else []
    beside = [at for at in inside if step and at in (step[0] - 1, step[1] + 1)]
    return beside or inside[len(inside) // 2 :][:1]


def _beside(state: SearchState, span: Span) -> list[int]:
    """The nearest commit that has not run, on the side that has fewer builds."""
    measured = state.builds.heights.builds.keys()
    problem = state.problem
    untried = sorted({*problem.measurable, *problem.outside} - problem.unmeasurable - measured)
    middle = sum(span) / 2
    sides = [
        (sum(at < middle for at in measured), [at for at in reversed(untried) if at < middle]),
        (sum(at > middle for at in measured), [at for at in untried if at > middle]),
    ]
    wanting = len(measured) < 2 * _BUILDS_A_SIDE + 2
    sides = [side for side in sides if side[1] and (wanting or side[0] < _BUILDS_A_SIDE)]
    return min(sides)[1][:1] if sides else []
