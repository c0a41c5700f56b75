"""The next round to measure, or the conclusion."""

import math
import random
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec.structs import replace

from perftriage.core.lab.search.conclusion import conclude, conclude_early, fail, with_timeouts
from perftriage.core.lab.search.findings import (
    ODDS_TO_SEARCH,
    ComparisonState,
    Findings,
    measurable,
)
from perftriage.core.lab.search.model import Conclusion, NextRound, Problem, RoundPlan, Sample
from perftriage.core.lab.search.posterior import relative_noise
from perftriage.core.lab.search.rank_test import Span, pairs_to_reach
from perftriage.core.lab.search.spread import find_spread, plan_survey, stands_out
from perftriage.core.lab.search.timeouts import (
    before_onset,
    find_onset,
    possible_undoing,
    undone_onsets,
    untried,
)
from perftriage.core.lab.search.undone import plan_lasting_check
from perftriage.core.model.job import JobKind

_SURE_ENOUGH = 0.97  # of a step's place, to put it to a comparison
_LIKELY = 0.9  # of it, to spend the last runs on a range
_WORTH_OF_UNBUILT = 0.5  # a probe that needs a build must split the odds twice as well
_WORTH_BESIDE_BROKEN = 0.4  # and it is likely to fail if its neighbour did


def decide(problem: Problem, samples: Sequence[Sample]) -> NextRound | Conclusion:
    """Deterministic and stateless: after a round, a crash or a raised budget, just ask again."""
    onset = find_onset(problem, samples)
    if onset is None:
        return _decide(problem, samples)
    between, doubted = untried(problem, onset), possible_undoing(problem, onset)
    probe = between[len(between) // 2] if between else doubted
    if problem.kind is JobKind.BISECT and probe:
        plan = RoundPlan([probe], 1, "finding where runs time out")
        if _shortage(problem, samples, plan):
            shown = (onset[0], problem.last) if doubted else onset
            return with_timeouts(problem, shown, None, out_of_budget=True)
        return _ordered(plan, samples)
    earlier = before_onset(problem, onset)
    step = _decide(earlier, samples) if len(measurable(earlier)) > 1 else None
    if isinstance(step, NextRound):
        return step
    found = with_timeouts(problem, onset, step)
    return replace(found, undone=found.undone + undone_onsets(problem, samples))


def _decide(problem: Problem, samples: Sequence[Sample]) -> NextRound | Conclusion:
    if len(measurable(problem)) < 2:
        return fail(problem)
    findings = Findings(problem, samples)
    plan = _plan(findings)
    if plan is None:
        return conclude(findings)
    plan = _filled(problem, plan)
    # A probe shows nothing by itself, so it must leave enough for a comparison.
    reserve = 0 if len(plan.positions) == 2 else 2 * pairs_to_reach(ODDS_TO_SEARCH)
    if _shortage(problem, samples, plan, reserve):
        last = _last_comparison(findings)
        plan = last if last and not _shortage(problem, samples, last) else plan
    if shortage := _shortage(problem, samples, plan):
        return conclude_early(findings, shortage)
    return _ordered(plan, samples)


def _plan(findings: Findings) -> RoundPlan | None:
    if findings.overall in (ComparisonState.UNTRIED, ComparisonState.OPEN):
        return _comparison(findings, findings.ends)
    if findings.overall is not ComparisonState.WORSE:
        return None
    if findings.straddles_limit:
        pairs = max(findings.comparisons[findings.ends].pairs // 2, 2)
        return RoundPlan(list(findings.ends), pairs, "sizing the change")
    for step in findings.steps:
        if check := plan_lasting_check(findings, step):
            return check
    if spread := find_spread(findings):
        unsettled = (None, ComparisonState.UNTRIED, ComparisonState.OPEN)
        steps = [step for step in spread.steps if findings.stretches.get(step) in unsettled]
        steps = [step for step in steps if stands_out(findings, step)]
        return _comparison(findings, steps[0]) if steps else None
    if findings.much_is_left and (survey := plan_survey(findings)):
        return survey
    for span in findings.having(ComparisonState.OPEN):
        return _comparison(findings, span)
    for span in findings.having(ComparisonState.WORSE):
        if findings.inside(span):
            return _narrow(findings, span)
    if (untried := findings.having(ComparisonState.UNTRIED)) and findings.much_is_left:
        return _comparison(findings, max(untried, key=findings.apparent_rise))
    return None


def _last_comparison(findings: Findings) -> RoundPlan | None:
    """Puts the likeliest range to the test, so that a search that must stop can name it."""
    if findings.overall is not ComparisonState.WORSE or findings.steps:
        return None
    within = max(findings.innermost_worse, key=lambda s: findings.comparisons[s].rise, default=None)
    if within is None:
        return None
    good, bad = findings.posterior(within).likely_span(_LIKELY)
    measured = findings.samples.by_position
    span = max(at for at in measured if at <= good), min(at for at in measured if at >= bad)
    if span in findings.comparisons:
        return None
    plan = RoundPlan(list(span), pairs_to_reach(ODDS_TO_SEARCH), "checking part of the range")
    return _filled(findings.problem, plan)


def _comparison(findings: Findings, span: Span) -> RoundPlan:
    """Enough pairs to win outright; a long comparison takes longer rounds."""
    comparison, needed = findings.comparisons.get(span), findings.odds_needed(span)
    if comparison is None:
        pairs = pairs_to_reach(needed)
    else:
        pairs = max(
            pairs_to_reach(needed / max(comparison.odds, needed / 20)), comparison.pairs // 4
        )
    if span == findings.ends:
        purpose = "comparing the ends"
    else:
        purpose = "checking part of the range" if findings.inside(span) else "confirming a step"
    return RoundPlan(list(span), pairs, purpose)


def _narrow(findings: Findings, span: Span) -> RoundPlan:
    comparison, inside = findings.comparisons[span], findings.inside(span)
    below = list(accumulate(map(float, findings.posterior(span).probabilities)))
    neighbours = pairwise([span[0], *inside, span[1]])
    likeliest = max(neighbours, key=lambda pair: below[pair[1]] - below[pair[0]])
    if below[likeliest[1]] - below[likeliest[0]] >= _SURE_ENOUGH:
        return _comparison(findings, likeliest)
    probe = max(inside, key=lambda at: min(below[at], 1 - below[at]) * _worth(findings, at))
    variance = relative_noise(comparison) ** 2
    if len(findings.samples.by_position.get(probe, ())) >= _patience(findings, variance):
        # Neither good nor bad after all these runs: there may be a step on each side.
        return _comparison(
            findings, max((span[0], probe), (probe, span[1]), key=findings.apparent_rise)
        )
    positions = [span[0], probe, span[1]] if findings.needs_anchors(span) else [probe]
    return RoundPlan(positions, findings.probe_runs(span), "narrowing the range")


def _patience(findings: Findings, variance: float) -> float:
    return max(6 + 50 * variance, findings.problem.min_round)


def _worth(findings: Findings, position: int) -> float:
    problem = findings.problem
    if _is_built(findings, position):
        return 1.0
    if problem.budget.builds_left is not None and problem.budget.builds_left <= 0:
        return 0.01
    beside_broken = not problem.unmeasurable.isdisjoint(range(position - 2, position + 3))
    return _WORTH_OF_UNBUILT * (_WORTH_BESIDE_BROKEN if beside_broken else 1.0)


def _is_built(findings: Findings, position: int) -> bool:
    return position in findings.problem.cheap or position in findings.samples.launched


def _filled(problem: Problem, plan: RoundPlan) -> RoundPlan:
    fewest = math.ceil(problem.min_round / len(plan.positions))
    return replace(plan, passes=max(plan.passes, fewest))


def _shortage(
    problem: Problem, samples: Sequence[Sample], plan: RoundPlan, reserve: int = 0
) -> str:
    """What the budget lacks for this round and `reserve` more runs."""
    budget, positions = problem.budget, set(plan.positions)
    builds = len(positions - problem.cheap - {sample.position for sample in samples})
    if budget.out_of_time:
        return "time"
    runs = len(positions) * plan.passes + len(positions & problem.cold)
    if budget.runs_left is not None and runs + reserve > budget.runs_left:
        return "runs"
    if budget.builds_left is not None and builds > max(budget.builds_left, 0):
        return "builds"
    return ""


def _ordered(plan: RoundPlan, samples: Sequence[Sample]) -> NextRound:
    """Orders the runs in shuffled passes, so that no rhythm of the machine favours a commit."""
    number = max((sample.round for sample in samples), default=-1) + 1
    shuffler, positions = random.Random(number), plan.positions
    runs = (at for _ in range(plan.passes) for at in shuffler.sample(positions, len(positions)))
    return NextRound(number, tuple(runs), plan.purpose)
