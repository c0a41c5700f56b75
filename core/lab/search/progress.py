"""How a search stands and what it should cost, for showing. Nothing here decides."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from perftriage.core.lab.search.findings import Conclusion, Found
from perftriage.core.lab.search.model import NextRound, Problem, Sample, Span
from perftriage.core.lab.search.next_round import before_onset, find_onset
from perftriage.core.lab.search.posterior import prior, relative_noise
from perftriage.core.lab.search.samples import Floats
from perftriage.core.lab.search.state import PAIRS_TO_CLEAR, Compared, SearchState
from perftriage.core.lab.search.undone import innermost_worse, undone_steps
from perftriage.core.model.job import JobKind, Side

_TYPICAL_NOISE = 0.3  # as a multiple of the step, until it is measured
_BUILDS_TO_BLAME = 2  # around the step and after it
_SURE_TO_MARK = 0.95


class Cost(Struct, frozen=True):
    builds: int
    runs: int


class SearchView(Struct, frozen=True):
    """Both lists are indexed by position."""

    probabilities: list[float]  # of being a culprit
    sides: list[Side | None]
    runs_left: int  # an estimate


def expected_cost(problem: Problem) -> Cost:
    """Estimates a search for one culprit whose step is about three times the noise."""
    builds = len({0, problem.last} - problem.cheap)
    runs = _comparison_runs(problem, _TYPICAL_NOISE)
    if problem.kind is JobKind.BISECT and problem.last > 1:
        halvings = _bits(prior(problem))
        unbuilt = len(set(range(1, problem.last)) - problem.cheap)
        probes = halvings + _BUILDS_TO_BLAME
        builds += min(unbuilt, math.ceil(probes * unbuilt / (problem.last - 1)))
        runs += _narrowing_runs(problem, halvings, _TYPICAL_NOISE) + runs
    return Cost(builds, runs + min(builds, len(problem.cold)))


def fewest_runs(problem: Problem) -> int:
    """The smallest budget with which a search can answer either way, if there is little noise."""
    warm_ups = len(problem.cold & {0, problem.last})
    return warm_ups + 2 * PAIRS_TO_CLEAR


def view(
    problem: Problem, samples: Sequence[Sample], upcoming: NextRound | Conclusion
) -> SearchView:
    onset = find_onset(problem, samples)
    seen = _view(before_onset(problem, onset) if onset else problem, samples)
    probabilities, sides, runs_left = seen.probabilities, seen.sides, 0
    if isinstance(upcoming, NextRound):
        runs_left = max(seen.runs_left, len(upcoming.positions))
    elif upcoming.having(Found.SPREAD) and not upcoming.culprits:
        probabilities, sides = [0.0] * len(sides), [None] * len(sides)
    elif not upcoming.culprits and upcoming.having(Found.BLURRED, Found.OFFSETS):
        probabilities, sides = _among_offsets(problem, upcoming.span_of(Found.BLURRED))
    else:
        for culprit in upcoming.culprits:
            sides[culprit.span[1]] = Side.CULPRIT
    for at in problem.unmeasurable.intersection(range(len(sides))):
        sides[at] = (
            Side.BAD if onset and at >= onset[1] and at in problem.timed_out else Side.SKIPPED
        )
    return SearchView(probabilities, sides, runs_left)


def _among_offsets(problem: Problem, span: Span | None) -> tuple[list[float], list[Side | None]]:
    """Runs alone would point at one commit, where the builds could not."""
    probabilities = [0.0] * (problem.last + 1)
    sides: list[Side | None] = [None] * len(probabilities)
    if span:
        good, bad = span
        probabilities[good + 1 : bad + 1] = [1 / (bad - good)] * (bad - good)
        sides[good], sides[bad] = Side.GOOD, Side.BAD
    return probabilities, sides


def _view(problem: Problem, samples: Sequence[Sample]) -> SearchView:
    sides: list[Side | None] = [None] * (problem.last + 1)
    if len(problem.measurable) < 2:
        return SearchView([0.0] * len(sides), sides, 0)
    state = SearchState(problem, samples)
    probabilities, runs_left = prior(problem), expected_cost(problem).runs - len(samples)
    if state.overall is Compared.NO_WORSE:
        probabilities = np.zeros(len(sides))
        sides[state.ends[0]] = sides[state.ends[1]] = Side.GOOD
    elif state.overall is Compared.WORSE:
        probabilities, runs_left = _steps(state)
        for position in state.samples.by_position:
            sides[position] = _side(float(probabilities[: position + 1].sum()))
        for (_, undone), gone in undone_steps(state).items():
            sides[undone:gone] = [None] * (gone - undone)  # neither good nor to blame
    return SearchView(probabilities.tolist(), sides, runs_left)


def _steps(state: SearchState) -> tuple[Floats, int]:
    """Where the steps probably are, and the runs that it should take to confirm them."""
    problem = state.problem
    probabilities, runs = np.zeros(problem.last + 1), 0
    for span in innermost_worse(state):
        comparison = state.comparisons[span]
        posterior = state.posterior(span)
        probabilities += posterior.probabilities
        if state.inside(span):
            noise = relative_noise(comparison)
            runs += _narrowing_runs(problem, _bits(posterior.probabilities), noise)
            runs += _comparison_runs(problem, noise)
    begun = sum(2 * state.comparisons[span].pairs for span in state.having(Compared.OPEN))
    return probabilities, runs - begun


def _side(steps_so_far: float) -> Side | None:
    if steps_so_far >= _SURE_TO_MARK:
        return Side.BAD
    return Side.GOOD if steps_so_far <= 1 - _SURE_TO_MARK else None


def _bits(probabilities: Floats) -> float:
    possible = probabilities[probabilities > 0]
    return float(-(possible * np.log2(possible)).sum())


def _comparison_runs(problem: Problem, noise: float) -> int:
    return max(round(9 + 32 * noise**2), problem.min_round)


def _narrowing_runs(problem: Problem, halvings: float, noise: float) -> int:
    return round(halvings * max(2.4 + 8 * noise**2, problem.min_round))
