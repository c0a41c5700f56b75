"""What the comparisons so far have established.

The commits that took part in a comparison cut the range into stretches. Each stretch is worse at
its later end, or no worse, or still open.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from statistics import median

from perftriage.core.lab.search.model import Problem, Sample
from perftriage.core.lab.search.posterior import Posterior, locate, relative_noise
from perftriage.core.lab.search.rank_test import Comparison, Span, find_comparisons, pairs_to_reach
from perftriage.core.lab.search.samples import Samples
from perftriage.core.model.job import JobKind

ODDS_TO_SEARCH = 20  # being wrong costs only runs
_ODDS_TO_BLAME = 100  # on top of the odds that started the search
_ODDS_AMONG_SEVERAL = 1000  # each further suspect is another chance of a fluke
_ODDS_ALONE = 200  # for a claim that rests on one comparison
_ODDS_TO_CLEAR = 0.5  # at most

# The change to explain is the filed one for the ends, and that of the ends for a part of the range.
_SOUGHT_SHARE = 0.5  # of it must be ruled out to call a commit no worse
_NEGLIGIBLE_SHARE = 0.1  # of it is not worth blaming anyone for
_NOTABLE_PERCENT = 5.0  # is never negligible, and is sought when nothing was filed
Z_TO_CLEAR = 2.6  # wider than 95%, because the bound is looked at after every round

PAIRS_TO_CLEAR = 8
_PAIRS_TO_GIVE_UP = 60  # on a comparison that leans neither way
_PAIRS_AT_MOST = 200
_PAIRS_TO_SIZE = 40  # after which an estimate stands, though its interval leaves a doubt
_MOST_PROBES = 8  # runs of one commit in a round that narrows

# Standard errors by which the steps must fall short for the search to go on.
_Z_LEFT_OVER = 1.5
_Z_IF_FILED_AGREES = 0.5
_MOST_OF_FILED = 0.7


class ComparisonState(Enum):
    UNTRIED = auto()
    OPEN = auto()
    WORSE = auto()
    NO_WORSE = auto()
    TOO_NOISY = auto()


class Findings:
    """Needs at least two measurable positions."""

    def __init__(self, problem: Problem, samples: Sequence[Sample]) -> None:
        self.problem = problem
        self.samples = Samples(problem, samples)
        self.measurable = measurable(problem)
        self.ends = self.measurable[0], self.measurable[-1]
        self.comparisons = find_comparisons(self.samples)
        self.filed = self.samples.worsening(problem.filed_percent or 0.0)
        self._expected = self.samples.worsening(problem.step_percent or 0.0) or self.filed
        if problem.limit_percent:
            self._expected = self.samples.worsening(problem.limit_percent) / _SOUGHT_SHARE
        elif self._expected and self.ends in self.comparisons:
            # Just under half, both in percent and on the scale of levels.
            half = self.samples.worsening(
                _SOUGHT_SHARE * (problem.step_percent or problem.filed_percent or 0.0)
            )
            half = 0.99 * min(half, _SOUGHT_SHARE * self._expected)
            self.comparisons[self.ends].expect(self._expected, half)
        self._notable = self.samples.worsening(_NOTABLE_PERCENT)
        self._posteriors: dict[Span, Posterior] = {}
        cuts = sorted({*self.ends, *(at for span in self.comparisons for at in span)})
        self.stretches = {span: self._state(span) for span in pairwise(cuts)}
        self.overall = self._state(self.ends)

    def inside(self, span: Span) -> list[int]:
        return self.measurable[
            bisect_right(self.measurable, span[0]) : bisect_left(self.measurable, span[1])
        ]

    def having(self, state: ComparisonState) -> list[Span]:
        return [span for span, its in self.stretches.items() if its is state]

    def posterior(self, span: Span) -> Posterior:
        if span not in self._posteriors:
            comparison = self.comparisons[span]
            self._posteriors[span] = locate(self.problem, self.samples, span, comparison)
        return self._posteriors[span]

    def needs_anchors(self, span: Span) -> bool:
        """Whether a probe cannot be compared with earlier rounds, and needs the ends beside it."""
        return self.machine_varies or self.posterior(span).drifting

    @property
    def machine_varies(self) -> bool:
        machines = {batch.machine for batch in self.samples.batches}
        return len(machines) > 1 or self.problem.min_round > 1

    def probe_runs(self, span: Span) -> int:
        """How often to run a commit, to see whether it has this span's change."""
        return min(1 + int(2 * relative_noise(self.comparisons[span]) ** 2), _MOST_PROBES)

    @property
    def steps(self) -> list[Span]:
        """The confirmed steps that were not undone, largest first."""
        return [step for step in self._confirmed if step not in self.undone]

    @cached_property
    def undone(self) -> dict[Span, int]:
        """Each step that did not last, and a later commit that is back at its parent's level."""
        return {
            step: later
            for step in self._confirmed
            for good, later in sorted(self.comparisons, reverse=True)
            if good == step[0] and later > step[1] and self.has_lasted(step, later) is False
        }

    def lasting_rise(self, step: Span) -> float:
        """How much of a step must be left for it to count."""
        return _SOUGHT_SHARE * min(self.comparisons[step].rise, self._change_to_explain(step))

    def has_lasted(self, step: Span, later: int) -> bool | None:
        """What the comparison of the step's parent with a later commit says, if anything yet."""
        return _exceeds(self.comparisons[step[0], later], self.lasting_rise(step))

    @property
    def straddles_limit(self) -> bool:
        limit = self.problem.limit_percent
        ends = self.comparisons[self.ends]
        return bool(limit and _exceeds(ends, self.samples.worsening(limit)) is None)

    @property
    def _confirmed(self) -> list[Span]:
        """The steps that cannot be narrowed further, largest first."""
        spans = [span for span in self.having(ComparisonState.WORSE) if not self.inside(span)]
        return sorted(spans, key=lambda span: -self.comparisons[span].rise)

    @property
    def innermost_worse(self) -> list[Span]:
        """The narrowest spans that are known to hold a step."""
        worse = [span for span in self.comparisons if self._state(span) is ComparisonState.WORSE]
        worse = [span for span in worse if span not in self.undone]
        return [
            (good, bad)
            for good, bad in worse
            if not any(good <= a and b <= bad and (a, b) != (good, bad) for a, b in worse)
        ]

    @property
    def much_is_left(self) -> bool:
        """Whether the steps fall short of the change between the ends, by more than noise."""
        whole, found = self.comparisons[self.ends], [self.comparisons[span] for span in self.steps]
        explained = sum(comparison.rise for comparison in found)
        error = math.hypot(whole.error, *(comparison.error for comparison in found))
        z = _Z_IF_FILED_AGREES if explained < _MOST_OF_FILED * self.filed else _Z_LEFT_OVER
        return not found or whole.rise - explained > max(self._negligible(whole.rise), z * error)

    def apparent_rise(self, span: Span) -> float:
        """A rough figure across rounds, good only for choosing what to try first."""
        before, after = (self.samples.by_position.get(at) for at in span)
        return median(after) - median(before) if before and after else 0.0

    def odds_needed(self, span: Span) -> float:
        if span == self.ends:
            alone = max(_ODDS_ALONE, self.problem.least_odds)
            return ODDS_TO_SEARCH if self.inside(span) and not self._in_doubt() else alone
        if self.inside(span):
            return ODDS_TO_SEARCH
        return _ODDS_TO_BLAME if self._is_plain_answer(span) else _ODDS_AMONG_SEVERAL

    def _is_plain_answer(self, span: Span) -> bool:
        """Whether it is the only step compared, and about as large as expected: no likely fluke."""
        if any(other != span and not self.inside(other) for other in self.comparisons):
            return False
        comparison = self.comparisons.get(span)
        return comparison is None or comparison.rise >= _SOUGHT_SHARE * self._change_to_explain(
            span
        )

    def _in_doubt(self) -> bool:
        """A search that has come up empty may have been started by a fluke."""
        empty = any(
            _shows_nothing(comparison)
            for span, comparison in self.comparisons.items()
            if span != self.ends
        )
        return empty and not self._confirmed

    def _state(self, span: Span) -> ComparisonState:
        comparison = self.comparisons.get(span)
        if comparison is None:
            return ComparisonState.UNTRIED
        whole = self._change_to_explain(span)
        at_most = comparison.interval(Z_TO_CLEAR)[1]
        if at_most < self._negligible(whole):
            return (
                ComparisonState.NO_WORSE
                if comparison.pairs >= PAIRS_TO_CLEAR
                else ComparisonState.OPEN
            )
        if comparison.odds >= self.odds_needed(span) and comparison.rise > 0:
            return ComparisonState.WORSE
        if _shows_nothing(comparison) and at_most < (_SOUGHT_SHARE * whole or self._notable):
            return ComparisonState.NO_WORSE
        return self._undecided(span, comparison)

    def _undecided(self, span: Span, comparison: Comparison) -> ComparisonState:
        if comparison.pairs < (_PAIRS_TO_GIVE_UP if comparison.odds < 1 else _PAIRS_AT_MOST):
            return ComparisonState.OPEN
        # With nothing filed, there is no change that has to be ruled out.
        nothing_sought = not self._change_to_explain(span)
        return (
            ComparisonState.NO_WORSE
            if nothing_sought and comparison.odds < 1
            else ComparisonState.TOO_NOISY
        )

    def _change_to_explain(self, span: Span) -> float:
        if span == self.ends or self.ends not in self.comparisons:
            return self._expected
        return max(self.comparisons[self.ends].rise, 0.0)

    def _negligible(self, whole: float) -> float:
        return min(_NEGLIGIBLE_SHARE * whole, self._notable)


def _exceeds(comparison: Comparison, rise: float) -> bool | None:
    low, high = comparison.interval(Z_TO_CLEAR)
    if comparison.pairs < pairs_to_reach(ODDS_TO_SEARCH):
        return None
    if low <= rise <= high and comparison.pairs < _PAIRS_TO_SIZE:
        return None
    return comparison.rise > rise


def _shows_nothing(comparison: Comparison) -> bool:
    return comparison.pairs >= PAIRS_TO_CLEAR and comparison.odds < _ODDS_TO_CLEAR


def measurable(problem: Problem) -> list[int]:
    wanted = (
        sorted({0, problem.last}) if problem.kind is JobKind.VERIFY else range(problem.last + 1)
    )
    return [at for at in wanted if at not in problem.unmeasurable]
