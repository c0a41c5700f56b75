"""What a search has found when it stops. `judge_step` says whether a commit is a culprit."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.lab.search.findings import Conclusion, Found, SearchFinding
from perftriage.core.lab.search.model import Span
from perftriage.core.lab.search.spread import find_spread, stands_out
from perftriage.core.lab.search.state import ODDS_TO_SEARCH, Z_TO_CLEAR, Compared, SearchState
from perftriage.core.lab.search.undone import plan_lasting_check, undone_steps
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Effect

_NARROWED_SHARE = 0.7  # of the change, which a range must have been measured to hold
_ENDS = {Compared.WORSE: Found.WORSE, Compared.TOO_NOISY: Found.TOO_NOISY}


def judge_step(state: SearchState, step: Span) -> SearchFinding | None:
    """What to make of a confirmed step. None if it is nothing to speak of."""
    is_one_commit, spread = state.problem.is_one_commit(step), find_spread(state)
    if gone := undone_steps(state).get(step):
        return SearchFinding(Found.UNDONE, (step[1], gone)) if is_one_commit else None
    if state.overall is not Compared.WORSE:
        return None
    if plan_lasting_check(state, step):
        return SearchFinding(Found.UNCHECKED, step)
    if spread and spread.span[0] <= step[0] < spread.span[1] and not stands_out(state, step):
        return None
    if is_one_commit:
        return _measured(state, Found.CULPRIT, step)
    return _measured(state, Found.GAP, step) if state.problem.kind is JobKind.BISECT else None


def conclude(state: SearchState, shortage: str = "") -> Conclusion:
    """Concludes a search that has nothing more to measure, or is short of runs, builds or time."""
    steps = [found for step in state.confirmed if (found := judge_step(state, step))]
    findings = [_of_ends(state), *steps]
    cut_short = shortage and any(step.kind is not Found.UNDONE for step in steps)
    if state.overall is Compared.WORSE and not cut_short:
        if spread := find_spread(state):
            findings.append(SearchFinding(Found.SPREAD, spread.span))
        elif shortage and (span := _narrowest_shown(state)):
            findings.append(_measured(state, Found.NARROWED, span))
    cleared = filter(state.problem.is_one_commit, state.having(Compared.NO_WORSE))
    findings += [SearchFinding(Found.CLEARED, span) for span in cleared]
    return Conclusion(state.problem, tuple(findings), shortage)


def with_timeouts(earlier: Conclusion, onset: Span, undone: Sequence[Span] = ()) -> Conclusion:
    """`earlier` concludes the search of the commits whose runs finish."""
    problem, timeouts = earlier.problem, SearchFinding(Found.TIMEOUTS, onset)
    if earlier.culprits:
        findings = [*earlier.findings, timeouts]
    elif problem.kind is JobKind.VERIFY and problem.is_one_commit(onset):
        findings = [timeouts, SearchFinding(Found.CULPRIT, onset)]
    else:
        aside = (Found.CLEARED, Found.UNDONE)
        findings = [timeouts, *(one for one in earlier.findings if one.kind not in aside)]
    findings += [SearchFinding(Found.UNDONE, span) for span in undone]
    return replace(earlier, findings=tuple(findings))


def _of_ends(state: SearchState) -> SearchFinding:
    if state.overall is Compared.UNTRIED:
        return SearchFinding(Found.UNDECIDED, state.ends)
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
