"""What a search has found when it stops. `judge_step` says whether a commit is a culprit."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.lab.search.findings import Conclusion, Found, SearchFinding
from perftriage.core.lab.search.model import Span
from perftriage.core.lab.search.neighbours import builds_differ, range_of_step, separates
from perftriage.core.lab.search.spread import find_spread, stands_out
from perftriage.core.lab.search.state import ODDS_TO_SEARCH, Z_TO_CLEAR, Compared, SearchState
from perftriage.core.lab.search.undone import plan_lasting_check, steps_to_blame, undone_steps
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Effect

_NARROWED_SHARE = 0.7  # of the change, which a range must have been measured to hold
_TIMEOUT_SCATTERS = 4  # how many times the history's scatter must fit into a doubling
_ENDS = {Compared.WORSE: Found.WORSE, Compared.TOO_NOISY: Found.TOO_NOISY}


def judge_step(state: SearchState, step: Span) -> SearchFinding | None:
    """What to make of a confirmed step. None if it is nothing to speak of."""
    is_one_commit = state.problem.is_one_commit(step)
    if state.overall is not Compared.WORSE:
        return None
    if not is_one_commit and state.problem.kind is JobKind.VERIFY:
        return None
    if not builds_differ(state):
        if gone := undone_steps(state).get(step):
            return SearchFinding(Found.UNDONE, (step[1], gone)) if is_one_commit else None
        if not state.is_too_small(step) and plan_lasting_check(state, step):
            return SearchFinding(Found.UNCHECKED, step)
    spread = find_spread(state)
    if spread and spread.span[0] <= step[0] < spread.span[1] and not stands_out(state, step):
        return None
    if state.is_too_small(step) or not separates(state, step):
        kind = Found.TOO_SMALL if state.is_too_small(step) else Found.INDISTINCT
        return _measured(state, kind, step) if is_one_commit else None
    return _measured(state, Found.CULPRIT if is_one_commit else Found.GAP, step)


def conclude(state: SearchState, shortage: str = "") -> Conclusion:
    """Concludes a search that has nothing more to measure, or is short of runs, builds or time."""
    steps = [found for step in state.confirmed if (found := judge_step(state, step))]
    findings = [_of_ends(state), *steps]
    is_worse = state.overall is Compared.WORSE
    if is_worse and (rest := _of_the_rest(state, {step.kind for step in steps}, shortage)):
        findings.append(rest)
    # An offset can hide a step as well as feign one.
    if not any(one.kind in (Found.BLURRED, Found.OFFSETS) for one in findings):
        cleared = filter(state.problem.is_one_commit, state.having(Compared.NO_WORSE))
        findings += [SearchFinding(Found.CLEARED, span) for span in cleared]
    build_spread = state.builds.places().spread if is_worse else 0.0
    return Conclusion(state.problem, tuple(findings), shortage, build_spread, state.half)


def _of_the_rest(state: SearchState, found: set[Found], shortage: str) -> SearchFinding | None:
    """What can be said of the change, apart from its steps."""
    is_placed, differ = bool(found & {Found.CULPRIT, Found.GAP}), builds_differ(state)
    if state.problem.kind is JobKind.VERIFY or Found.UNCHECKED in found or is_placed and shortage:
        return None
    if not differ and (spread := find_spread(state)):
        return SearchFinding(Found.SPREAD, spread.span)
    if is_placed:
        return None
    if differ or any(not separates(state, step) for step in steps_to_blame(state)):
        span = range_of_step(state)
        return SearchFinding(Found.BLURRED if span else Found.OFFSETS, span or state.ends)
    span = _narrowest_shown(state) if shortage else None
    return _measured(state, Found.NARROWED, span) if span else None


def with_timeouts(earlier: Conclusion, onset: Span, undone: Sequence[Span] = ()) -> Conclusion:
    """`earlier` concludes the search of the commits whose runs finish."""
    problem, timeouts = earlier.problem, SearchFinding(Found.TIMEOUTS, onset)
    if earlier.culprits:
        findings = [*earlier.findings, timeouts]
    elif problem.kind is JobKind.VERIFY and problem.is_one_commit(onset):
        # Its runs take at least twice as long, which only the wildest builds do by themselves.
        scatter = math.log1p((problem.scatter_percent or 0.0) / 100)
        kind = Found.CULPRIT if _TIMEOUT_SCATTERS * scatter < math.log(2) else Found.INDISTINCT
        findings = [timeouts, SearchFinding(kind, onset)]
    else:
        aside = (Found.CLEARED, Found.UNDONE)
        findings = [timeouts, *(one for one in earlier.findings if one.kind not in aside)]
    findings += [SearchFinding(Found.UNDONE, span) for span in undone]
    return replace(earlier, findings=tuple(findings))


def _of_ends(state: SearchState) -> SearchFinding:
    if state.overall is Compared.UNTRIED:
        return SearchFinding(Found.UNDECIDED, state.ends)
    if state.overall is Compared.WORSE and state.problem.kind is JobKind.BISECT:
        is_short = state.whole.interval()[1] < state.half
        return _measured(state, Found.FALLS_SHORT if is_short else Found.WORSE, state.ends)
    if state.overall is not Compared.NO_WORSE:
        return _measured(state, _ENDS.get(state.overall, Found.UNDECIDED), state.ends)
    if state.ends != (0, state.problem.last):
        return _measured(state, Found.END_MISSING, state.ends)
    low, high = state.whole.interval(Z_TO_CLEAR)
    kind = Found.BETTER if high < 0 else Found.SLIGHTLY_WORSE if low > 0 else Found.NO_WORSE
    seen = state.samples.percent(min(max(high, (high - low) / 2), state.whole.ceiling), since=0)
    detectable = None if seen is None else abs(seen)
    return replace(_measured(state, kind, state.ends), detectable_percent=detectable)


def _narrowest_shown(state: SearchState) -> Span | None:
    """The smallest part of the range whose own comparison shows most of the change.

    Like a culprit's, its step must not be suspected of having been undone.
    """
    since = max(undone_steps(state).values(), default=0)
    shown = [
        span
        for span, its in state.comparisons.items()
        if span != state.ends and span[0] >= since
        if its.odds >= ODDS_TO_SEARCH and its.rise >= _NARROWED_SHARE * state.whole.rise
        if not plan_lasting_check(state, span)
    ]
    return min(shown, key=lambda span: span[1] - span[0], default=None)


def _measured(state: SearchState, kind: Found, span: Span) -> SearchFinding:
    """A share is taken on the scale of levels, so that those of successive steps add up."""
    comparison = state.comparisons[span]
    whole = state.filed or (state.problem.kind is JobKind.BISECT and state.whole.rise)
    share = comparison.rise / whole if whole else None
    rises = (comparison.rise, *comparison.interval())
    percent, one, other = (state.samples.percent(rise, since=span[0]) for rise in rises)
    if percent is None or one is None or other is None:
        return SearchFinding(kind, span, None, share)
    return SearchFinding(kind, span, Effect(percent, min(one, other), max(one, other)), share)
