"""The next round to measure, or the conclusion."""

import math
import random
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec.structs import replace

from perftriage.core.lab.search import neighbours, undone
from perftriage.core.lab.search.conclusion import conclude, with_timeouts
from perftriage.core.lab.search.findings import Conclusion
from perftriage.core.lab.search.model import NextRound, Problem, RoundPlan, Sample, Span
from perftriage.core.lab.search.posterior import relative_noise
from perftriage.core.lab.search.rank_test import pairs_to_reach
from perftriage.core.lab.search.spread import find_spread, plan_survey, stands_out
from perftriage.core.lab.search.state import ODDS_TO_SEARCH, Compared, SearchState
from perftriage.core.model.job import JobKind

_SURE_ENOUGH = 0.93  # of a step's place, to put it to a comparison
_LIKELY = 0.9  # of it, to spend the last runs on a range
_WORTH_OF_UNBUILT = 0.5  # a probe that needs a build must split the odds twice as well
_WORTH_BESIDE_BROKEN = 0.4  # and it is likely to fail if its neighbour did

# Standard errors by which the steps must fall short for the search to go on.
_Z_LEFT_OVER = 1.5
_Z_IF_FILED_AGREES = 0.5
_MOST_OF_FILED = 0.7
_Z_PLAIN = 2.5
_WORTH_A_LOOK = 0.1  # the chance of another step

_FAR_UNDER = 0.7  # of half the lasting change
_CLEAR_NOISE = 0.25  # of a step, for it to be cheap to place


def decide(problem: Problem, samples: Sequence[Sample]) -> NextRound | Conclusion:
    """Deterministic and stateless: after a round, a crash or a raised budget, just ask again."""
    onset = find_onset(problem, samples)
    if onset is None:
        return _decide(problem, samples)
    between, doubted = problem.inside(onset), undone.may_finish_again(problem, onset)
    probe = between[len(between) // 2] if between else doubted
    if problem.kind is JobKind.BISECT and probe:
        plan = RoundPlan([probe], 1, "finding where runs time out")
        if shortage := _shortage(problem, samples, plan):
            shown = (onset[0], problem.last) if doubted else onset
            return with_timeouts(Conclusion(problem, (), shortage), shown)
        return _ordered(plan, samples)
    earlier = _decide(before_onset(problem, onset), samples)
    if isinstance(earlier, NextRound):
        return earlier
    return with_timeouts(
        earlier, onset, undone.undone_timeouts(problem, _finished(problem, samples))
    )


def _finished(problem: Problem, samples: Sequence[Sample]) -> set[int]:
    return {one.position for one in samples} - problem.unmeasurable - set(problem.outside)


def find_onset(problem: Problem, samples: Sequence[Sample]) -> Span | None:
    """The last commit whose runs finish and the next that times out, if none finishes later."""
    finished = _finished(problem, samples)
    if not finished or problem.last not in problem.timed_out:
        return None
    return max(finished), min(at for at in problem.timed_out if at > max(finished))


def before_onset(problem: Problem, onset: Span) -> Problem:
    """The search of the commits whose runs finish, which may have slowed down too."""
    later = frozenset(range(onset[0] + 1, problem.last + 1))
    later |= {at for at in problem.outside if at > 0}
    return replace(problem, unmeasurable=problem.unmeasurable | later)


def _decide(problem: Problem, samples: Sequence[Sample]) -> NextRound | Conclusion:
    if len(problem.measurable) < 2:
        return Conclusion(problem)
    state = SearchState(problem, samples)
    plan = _plan(state)
    if plan is None:
        return conclude(state)
    plan = _filled(problem, plan)
    # A probe shows nothing by itself, so it must leave enough for a comparison.
    reserve = 0 if len(plan.positions) == 2 else 2 * pairs_to_reach(ODDS_TO_SEARCH)
    if _shortage(problem, samples, plan, reserve):
        last = _last_comparison(state)
        plan = last if last and not _shortage(problem, samples, last) else plan
    if shortage := _shortage(problem, samples, plan):
        return conclude(state, shortage)
    return _ordered(plan, samples)


def _plan(state: SearchState) -> RoundPlan | None:
    if state.overall in (Compared.UNTRIED, Compared.OPEN):
        return _comparison(state, state.ends)
    if state.overall is not Compared.WORSE:
        return None
    if state.straddles_limit:
        pairs = max(state.whole.pairs // 2, 2)
        return RoundPlan(list(state.ends), pairs, "sizing the change")
    if state.problem.kind is JobKind.VERIFY:
        is_one = state.problem.is_one_commit(state.ends) and not state.is_too_small(state.ends)
        return _plan_blame(state, state.ends) if is_one else None
    if _is_not_worth_placing(state):
        return None
    if neighbours.builds_differ(state):
        return _plan_among_offsets(state)
    for step in undone.lasting_steps(state):
        if check := undone.plan_lasting_check(state, step):
            return check
    if plan := _plan_steps(state):
        return plan
    plans = (_plan_blame(state, step) for step in undone.steps_to_blame(state))
    return next(filter(None, plans), None)


def _is_not_worth_placing(state: SearchState) -> bool:
    """Whether a change that could give only a suspect would take many of a night's runs."""
    is_far_under = state.whole.interval()[1] < _FAR_UNDER * state.half
    return state.problem.is_frugal and is_far_under and relative_noise(state.whole) > _CLEAR_NOISE


def _plan_blame(state: SearchState, step: Span) -> RoundPlan | None:
    """What a confirmed step still lacks to be a culprit."""
    if find_spread(state) and not stands_out(state, step):
        return None
    if not neighbours.is_settled(state, step) and (plan := neighbours.plan_builds(state, step)):
        return plan
    return undone.plan_sweep(state, step) if neighbours.separates(state, step) else None


def _plan_among_offsets(state: SearchState) -> RoundPlan | None:
    """Goes by all the builds, and compares a commit with its parent only once they agree on it."""
    step = neighbours.likeliest_step(state)
    if state.inside(step) or not neighbours.separates(state, step):
        return neighbours.plan_builds(state)
    if state.verdict(step) in (Compared.UNTRIED, Compared.OPEN):
        return _comparison(state, step)
    return _plan_blame(state, step) if step in undone.steps_to_blame(state) else None


def _plan_steps(state: SearchState) -> RoundPlan | None:
    """Finds the commits that are worse than their parents, until they explain the change."""
    if spread := find_spread(state):
        unsettled = (None, Compared.UNTRIED, Compared.OPEN)
        steps = [step for step in spread.steps if state.stretches.get(step) in unsettled]
        steps = [step for step in steps if stands_out(state, step)]
        return _comparison(state, steps[0]) if steps else None
    if _much_is_left(state) and (survey := plan_survey(state)):
        return survey
    for span in state.having(Compared.OPEN):
        return _comparison(state, span)
    for span in state.having(Compared.WORSE):
        if state.inside(span):
            return _narrow(state, span)
    if (untried := state.having(Compared.UNTRIED)) and _much_is_left(state):
        return _comparison(state, max(untried, key=state.apparent_rise))
    return None


def _much_is_left(state: SearchState) -> bool:
    """Whether the steps fall short of the change between the ends, by more than noise."""
    whole, found = state.whole, [state.comparisons[span] for span in undone.lasting_steps(state)]
    explained = sum(comparison.rise for comparison in found)
    error = math.hypot(whole.error, *(comparison.error for comparison in found))
    z = _Z_IF_FILED_AGREES if explained < _MOST_OF_FILED * state.filed else _Z_LEFT_OVER
    left = whole.rise - explained
    if not found or left <= max(state.negligible(whole.rise), z * error):
        return not found
    # The ends' few runs often overstate the change. All the builds together know it better.
    places = state.builds.places(undone.lasting_steps(state)[0])
    elsewhere = sum(chance for gap, chance in places.chances.items() if gap not in state.confirmed)
    is_plain = left > _Z_PLAIN * math.hypot(error, 2 * places.spread)
    return is_plain or explained < state.half or elsewhere > _WORTH_A_LOOK


def _last_comparison(state: SearchState) -> RoundPlan | None:
    """Puts the likeliest range to the test, so that a search that must stop can name it."""
    if state.overall is not Compared.WORSE or undone.lasting_steps(state):
        return None
    if neighbours.builds_differ(state):
        return None
    worse = undone.innermost_worse(state)
    within = max(worse, key=lambda s: state.comparisons[s].rise, default=None)
    if within is None:
        return None
    good, bad = state.posterior(within).likely_span(_LIKELY)
    measured = state.samples.by_position
    span = max(at for at in measured if at <= good), min(at for at in measured if at >= bad)
    if span in state.comparisons:
        return None
    plan = RoundPlan(list(span), pairs_to_reach(ODDS_TO_SEARCH), "checking part of the range")
    return _filled(state.problem, plan)


def _comparison(state: SearchState, span: Span) -> RoundPlan:
    """Enough pairs to win outright; a long comparison takes longer rounds."""
    comparison, needed = state.comparisons.get(span), state.odds_needed(span)
    if comparison is None:
        pairs = pairs_to_reach(needed)
    else:
        pairs = max(
            pairs_to_reach(needed / max(comparison.odds, needed / 20)), comparison.pairs // 4
        )
    if span == state.ends:
        purpose = "comparing the ends"
    else:
        purpose = "checking part of the range" if state.inside(span) else "confirming a step"
    return RoundPlan(list(span), pairs, purpose)


def _narrow(state: SearchState, span: Span) -> RoundPlan:
    comparison, inside = state.comparisons[span], state.inside(span)
    below = list(accumulate(map(float, state.posterior(span).probabilities)))
    pairs = pairwise([span[0], *inside, span[1]])
    likeliest = max(pairs, key=lambda pair: below[pair[1]] - below[pair[0]])
    if below[likeliest[1]] - below[likeliest[0]] >= _SURE_ENOUGH:
        return _comparison(state, likeliest)
    probe = max(inside, key=lambda at: min(below[at], 1 - below[at]) * _worth(state, at))
    patience = max(6 + 50 * relative_noise(comparison) ** 2, state.problem.min_round)
    if len(state.samples.by_position.get(probe, ())) >= patience:
        # Neither good nor bad after all these runs: there may be a step on each side.
        return _comparison(state, max((span[0], probe), (probe, span[1]), key=state.apparent_rise))
    positions = [span[0], probe, span[1]] if state.needs_anchors(span) else [probe]
    return RoundPlan(positions, state.probe_runs(span), "narrowing the range")


def _worth(state: SearchState, position: int) -> float:
    problem = state.problem
    if position in problem.cheap or position in state.samples.launched:
        return 1.0
    if problem.budget.builds_left is not None and problem.budget.builds_left <= 0:
        return 0.01
    beside_broken = not problem.unmeasurable.isdisjoint(range(position - 2, position + 3))
    return _WORTH_OF_UNBUILT * (_WORTH_BESIDE_BROKEN if beside_broken else 1.0)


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
