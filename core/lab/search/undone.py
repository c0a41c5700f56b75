"""Whether a confirmed step is still there at the bad end. One that is not has no culprit."""

import math
from itertools import pairwise

from perftriage.core.lab.search.findings import Findings
from perftriage.core.lab.search.model import RoundPlan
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
    rewrites, overshoots = _rewrites(findings, suspect), rise > _OVERSHOOT * whole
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
        inside, middle = findings.inside(gap), sum(gap) / 2
        falls_here = overshoots and heights[gap[0]] - heights[gap[1]] > (rise - whole) / 2
        if inside and falls_here:
            return _probe(findings, step, inside[len(inside) // 2])
        if sum(rewrites.get(at, 0.0) for at in inside) >= _WORTH_A_PROBE:
            likeliest = max(inside, key=lambda at: (rewrites.get(at, 0.0), -abs(at - middle)))
            return _probe(findings, step, likeliest)
    return None


def _rewrites(findings: Findings, suspect: int) -> dict[int, float]:
    """Where the history puts the step at the suspect, it has also seen it last beyond its hint."""
    problem = findings.problem
    first, last = problem.hint or (0, 0)
    horizon = last if first < suspect <= last else problem.last
    weights = problem.rewrites.get(suspect, {})
    return {at: weight for at, weight in weights.items() if at <= horizon or weight >= 1}


def _probe(findings: Findings, step: Span, at: int) -> RoundPlan:
    positions = [*step, at] if findings.needs_anchors(step) else [at]
    return RoundPlan(positions, findings.probe_runs(step), _PURPOSE)
