"""The next round to measure, or the conclusion."""

import math
import random
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from perftriage.core.lab.search.conclusion import conclude, conclude_early, fail
from perftriage.core.lab.search.findings import ComparisonState, Findings, measurable
from perftriage.core.lab.search.model import Conclusion, NextRound, Problem, Sample
from perftriage.core.lab.search.posterior import Posterior, locate, relative_noise
from perftriage.core.lab.search.rank_test import Span, pairs_to_reach

_SURE_ENOUGH = 0.97  # of a step's place, to put it to a comparison
_MOST_PROBES = 8  # runs of one commit in a round that narrows
_WORTH_OF_UNBUILT = 0.5  # a probe that needs a build must split the odds twice as well
_WORTH_BESIDE_BROKEN = 0.4  # and it is likely to fail if its neighbour did

# A round before it is ordered: the positions of one pass, the number of passes, and the purpose.
_Plan = tuple[list[int], int, str]


def decide(problem: Problem, samples: Sequence[Sample]) -> NextRound | Conclusion:
    """Deterministic and stateless: after a round, a crash or a raised budget, just ask again."""
    if len(measurable(problem)) < 2:
        return fail(problem)
    findings = Findings(problem, samples)
    plan = _plan(findings)
    if plan is None:
        return conclude(findings)
    positions, passes, purpose = plan
    passes = max(passes, math.ceil(problem.min_round / len(positions)))
    if shortage := _shortage(findings, positions, passes):
        return conclude_early(findings, shortage)
    number = max((sample.round for sample in samples), default=-1) + 1
    return NextRound(number, _interleave(positions, passes, seed=number), purpose)


def _plan(findings: Findings) -> _Plan | None:
    if findings.overall in (ComparisonState.UNTRIED, ComparisonState.OPEN):
        return _comparison(findings, findings.ends)
    if findings.overall is not ComparisonState.WORSE:
        return None
    for span in findings.having(ComparisonState.OPEN):
        return _comparison(findings, span)
    for span in findings.having(ComparisonState.WORSE):
        if findings.inside(span):
            return _narrow(findings, span)
    if (untried := findings.having(ComparisonState.UNTRIED)) and findings.much_is_left:
        return _comparison(findings, max(untried, key=findings.apparent_rise))
    return None


def _comparison(findings: Findings, span: Span) -> _Plan:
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
    return list(span), pairs, purpose


def _narrow(findings: Findings, span: Span) -> _Plan:
    comparison, inside = findings.comparisons[span], findings.inside(span)
    posterior = locate(findings.problem, findings.samples, span, comparison)
    below = np.cumsum(posterior.probabilities).tolist()
    neighbours = pairwise([span[0], *inside, span[1]])
    likeliest = max(neighbours, key=lambda pair: below[pair[1]] - below[pair[0]])
    if below[likeliest[1]] - below[likeliest[0]] >= _SURE_ENOUGH:
        return _comparison(findings, likeliest)
    probe = max(inside, key=lambda at: min(below[at], 1 - below[at]) * _worth(findings, at))
    variance = relative_noise(comparison) ** 2
    runs = min(1 + int(2 * variance), _MOST_PROBES)
    if len(findings.samples.by_position.get(probe, ())) >= _patience(findings, variance):
        # Neither good nor bad after all these runs: there may be a step on each side.
        return _comparison(
            findings, max((span[0], probe), (probe, span[1]), key=findings.apparent_rise)
        )
    if _needs_anchors(findings, posterior):
        return [span[0], probe, span[1]], runs, "narrowing the range"
    return [probe], runs, "narrowing the range"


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
    return position in findings.problem.cheap or position in findings.samples.by_position


def _needs_anchors(findings: Findings, posterior: Posterior) -> bool:
    """Whether a probe cannot be compared with earlier rounds, and so needs the ends beside it."""
    machines = {batch.machine for batch in findings.samples.batches}
    return posterior.drifting or len(machines) > 1 or findings.problem.min_round > 1


def _shortage(findings: Findings, positions: list[int], passes: int) -> str:
    budget = findings.problem.budget
    builds = sum(not _is_built(findings, at) for at in positions)
    if budget.out_of_time:
        return "time"
    runs = len(positions) * passes + len(findings.problem.cold.intersection(positions))
    if budget.runs_left is not None and runs > budget.runs_left:
        return "runs"
    if budget.builds_left is not None and builds > max(budget.builds_left, 0):
        return "builds"
    return ""


def _interleave(positions: list[int], passes: int, seed: int) -> tuple[int, ...]:
    """Orders the runs in shuffled passes, so that no rhythm of the machine favours a commit."""
    shuffler = random.Random(seed)
    return tuple(at for _ in range(passes) for at in shuffler.sample(positions, len(positions)))
