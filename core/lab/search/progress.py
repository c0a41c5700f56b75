"""How a search stands and what it should cost, for showing. Nothing here decides."""

import math
from collections.abc import Sequence

import numpy as np

from perftriage.core.lab.search.findings import (
    PAIRS_TO_CLEAR,
    ComparisonState,
    Findings,
    measurable,
)
from perftriage.core.lab.search.model import (
    Conclusion,
    Cost,
    Mark,
    NextRound,
    Problem,
    Sample,
    SearchView,
)
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.posterior import prior, relative_noise
from perftriage.core.lab.search.samples import Floats
from perftriage.core.lab.search.timeouts import before_onset, find_onset
from perftriage.core.model.job import JobKind

_TYPICAL_NOISE = 0.3  # as a multiple of the step, until it is measured
_SURE_TO_MARK = 0.95


def expected_cost(problem: Problem) -> Cost:
    """Estimates a search for one culprit whose step is about three times the noise."""
    builds = len({0, problem.last} - problem.cheap)
    runs = _comparison_runs(problem, _TYPICAL_NOISE)
    if problem.kind is JobKind.BISECT and problem.last > 1:
        halvings = _bits(prior(problem))
        unbuilt = len(set(range(1, problem.last)) - problem.cheap)
        builds += min(unbuilt, math.ceil(halvings * unbuilt / (problem.last - 1)))
        runs += _narrowing_runs(problem, halvings, _TYPICAL_NOISE) + runs
    return Cost(builds, runs + min(builds, len(problem.cold)))


def fewest_runs(problem: Problem) -> int:
    """The smallest budget with which a search can answer either way, if there is little noise."""
    warm_ups = len(problem.cold & {0, problem.last})
    return warm_ups + 2 * PAIRS_TO_CLEAR


def view(problem: Problem, samples: Sequence[Sample]) -> SearchView:
    marks = [Mark.UNKNOWN] * (problem.last + 1)
    upcoming = decide(problem, samples)
    if onset := find_onset(problem, samples):
        problem = before_onset(problem, onset)
    if len(measurable(problem)) < 2:
        return SearchView((0.0,) * len(marks), tuple(marks), 0, onset)
    findings = Findings(problem, samples)
    probabilities = prior(problem)
    runs_left = expected_cost(problem).runs - len(samples)
    if findings.overall is ComparisonState.NO_WORSE:
        probabilities = np.zeros(len(marks))
        marks[findings.ends[0]] = marks[findings.ends[1]] = Mark.GOOD
    elif findings.overall is ComparisonState.WORSE:
        probabilities, runs_left = _steps(findings)
        for position in findings.samples.by_position:
            marks[position] = _mark(float(probabilities[: position + 1].sum()))
        for (_, undone), gone in findings.undone.items():
            marks[undone:gone] = [Mark.UNKNOWN] * (gone - undone)  # neither good nor to blame
    if isinstance(upcoming, Conclusion) and upcoming.spread and not upcoming.culprits:
        probabilities, marks = np.zeros(len(marks)), [Mark.UNKNOWN] * len(marks)
    runs_left = max(runs_left, len(upcoming.positions)) if isinstance(upcoming, NextRound) else 0
    return SearchView(tuple(probabilities.tolist()), tuple(marks), runs_left, onset)


def _steps(findings: Findings) -> tuple[Floats, int]:
    """Where the steps probably are, and the runs that it should take to confirm them."""
    problem = findings.problem
    probabilities, runs = np.zeros(problem.last + 1), 0
    for span in findings.innermost_worse:
        comparison = findings.comparisons[span]
        posterior = findings.posterior(span)
        probabilities += posterior.probabilities
        if findings.inside(span):
            noise = relative_noise(comparison)
            runs += _narrowing_runs(problem, _bits(posterior.probabilities), noise)
            runs += _comparison_runs(problem, noise)
    begun = sum(
        2 * findings.comparisons[span].pairs for span in findings.having(ComparisonState.OPEN)
    )
    return probabilities, runs - begun


def _mark(steps_so_far: float) -> Mark:
    if steps_so_far >= _SURE_TO_MARK:
        return Mark.BAD
    return Mark.GOOD if steps_so_far <= 1 - _SURE_TO_MARK else Mark.UNKNOWN


def _bits(probabilities: Floats) -> float:
    possible = probabilities[probabilities > 0]
    return float(-(possible * np.log2(possible)).sum())


def _comparison_runs(problem: Problem, noise: float) -> int:
    return max(round(9 + 32 * noise**2), problem.min_round)


def _narrowing_runs(problem: Problem, halvings: float, noise: float) -> int:
    return round(halvings * max(2.4 + 8 * noise**2, problem.min_round))
