"""Whether a step is still there at the bad end. One that is not has no culprit."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from perftriage.core.lab.search.findings import Findings
from perftriage.core.lab.search.model import Problem, RoundPlan
from perftriage.core.lab.search.rank_test import Span

_WORTH_A_PROBE = 0.25  # the weight of the rewrites between two measured commits
_OVERSHOOT = 2.0  # a step this many times the whole change was taken back somewhere
_Z_PLAIN = 1.3  # standard errors by which a probe must miss half of the step, either way
_MOST_RUNS = 6  # of a probe
_PAIRS_A_ROUND = 4
_PURPOSE = "checking that the step lasts"


def plan_lasting_check(findings: Findings, step: Span) -> RoundPlan | None:
    """What to measure next, or None when nothing suggests that the step was undone."""
    parent, suspect = step
    rise, whole = findings.comparisons[step].rise, findings.comparisons[findings.ends].rise
    rewrites, overshoots = rewrites_of(findings.problem, step), rise > _OVERSHOOT * whole
    if not rewrites and not overshoots:
        return None
    heights = findings.samples.heights
    later = sorted(at for at in heights if at > suspect)
    for at in later:
        if (parent, at) in findings.comparisons:
            if findings.has_lasted(step, at) is None:
                return RoundPlan([parent, at], _PAIRS_A_ROUND, _PURPOSE)
            continue
        runs = len(findings.samples.by_position[at])
        left = heights[at] - heights[parent] - findings.lasting_rise(step)
        is_plain = abs(left) > _Z_PLAIN * findings.comparisons[step].noise / math.sqrt(runs)
        if runs < _MOST_RUNS and (not is_plain or left < 0 and runs < 2):
            return _probe(findings, step, at)
        if left < 0:
            return RoundPlan([parent, at], _PAIRS_A_ROUND, _PURPOSE)
    for gap in pairwise([suspect, *later]):
        inside = findings.inside(gap)
        falls_here = overshoots and heights[gap[0]] - heights[gap[1]] > (rise - whole) / 2
        if inside and falls_here:
            return _probe(findings, step, inside[len(inside) // 2])
        if likeliest := likeliest_undoing(rewrites, gap, inside):
            return _probe(findings, step, likeliest)
    return None


def rewrites_of(problem: Problem, step: Span) -> dict[int, float]:
    """The later commits that may have undone a step, each with its weight.

    Only reverts count for a step that could still be narrowed, and beyond a hint that holds the
    step, where the history has seen it last.
    """
    (good, bad), (first, last) = step, problem.hint or (0, 0)
    horizon = last if first < bad <= last else problem.last
    if not problem.unmeasurable.issuperset(range(good + 1, bad)):
        horizon = bad
    weights: dict[int, float] = {}
    for suspect in range(good + 1, bad + 1):
        for at, weight in problem.rewrites.get(suspect, {}).items():
            if at > bad and (at <= horizon or weight >= 1):
                weights[at] = max(weight, weights.get(at, 0.0))
    return weights


def likeliest_undoing(
    rewrites: Mapping[int, float], gap: Span, inside: Sequence[int]
) -> int | None:
    """The commit to run between two that have the step, if they leave enough doubt."""
    if sum(rewrites.get(at, 0.0) for at in inside) < _WORTH_A_PROBE:
        return None
    return max(inside, key=lambda at: (rewrites.get(at, 0.0), -abs(at - sum(gap) / 2)))


def _probe(findings: Findings, step: Span, at: int) -> RoundPlan:
    positions = [*step, at] if findings.needs_anchors(step) else [at]
    return RoundPlan(positions, findings.probe_runs(step), _PURPOSE)
