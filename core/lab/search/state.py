"""What the comparisons so far have established.

The commits that took part in a comparison cut the range into stretches. Each stretch is worse at
its later end, or no worse, or still open.
"""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from statistics import median

from perftriage.core.lab.search.build_heights import measure_heights
from perftriage.core.lab.search.build_model import BuildModel
from perftriage.core.lab.search.model import Problem, Sample, Span
from perftriage.core.lab.search.posterior import Posterior, locate, relative_noise
from perftriage.core.lab.search.rank_test import Comparison, find_comparisons, pairs_to_reach
from perftriage.core.lab.search.samples import Samples

ODDS_TO_SEARCH = 20  # being wrong costs only runs
_ODDS_TO_BLAME = 20  # on top of the odds that started the search, and of the builds around it
_ODDS_AMONG_SEVERAL = 400  # each further suspect is another chance of a fluke
_ODDS_ALONE = 200  # for a claim that rests on one comparison
_ODDS_TO_CLEAR = 0.5  # at most

# The change to explain is the filed one for the ends, and that of the ends for a part of the range.
SOUGHT_SHARE = 0.5  # of it must be ruled out to call a commit no worse
ABOUT_HALF = 0.8  # of half, will do for each of two steps
_JUST_UNDER = 0.99
_NEGLIGIBLE_SHARE = 0.1  # of it is not worth blaming anyone for
_NOTABLE_PERCENT = 5.0  # is never negligible, and is sought when nothing was filed
Z_TO_CLEAR = 2.6  # wider than 95%, because the bound is looked at after every round

PAIRS_TO_CLEAR = 8
_PAIRS_TO_GIVE_UP = 60  # on a comparison that leans neither way
_PAIRS_AT_MOST = 200
_PAIRS_TO_SIZE = 40  # after which an estimate stands, though its interval leaves a doubt
_MOST_PROBES = 8  # runs of one commit in a round that narrows


class Compared(Enum):
    UNTRIED = auto()
    OPEN = auto()
    WORSE = auto()
    NO_WORSE = auto()
    TOO_NOISY = auto()


class SearchState:
    """Needs at least two measurable positions."""

    def __init__(self, problem: Problem, samples: Sequence[Sample]) -> None:
        self.problem = problem
        self.samples = Samples(problem, samples)
        self.inside = problem.inside
        measurable = problem.measurable
        self.ends = measurable[0], measurable[-1]
        self.comparisons = find_comparisons(self.samples)
        self.filed = self.samples.worsening(problem.filed_percent or 0.0)
        lasting = problem.step_percent or problem.filed_percent or 0.0
        self._expected = self.samples.worsening(lasting)
        self._half_in_percent = _JUST_UNDER * self.samples.worsening(SOUGHT_SHARE * lasting)
        # Two equal steps that multiply are each less than that.
        self.half = min(self._half_in_percent, _JUST_UNDER * SOUGHT_SHARE * self._expected)
        if problem.limit_percent:
            self._expected = self.samples.worsening(problem.limit_percent) / SOUGHT_SHARE
        elif self._expected and self.ends in self.comparisons:
            self.whole.expect(self._expected, self.half)
        self._notable = self.samples.worsening(_NOTABLE_PERCENT)
        self._posteriors: dict[Span, Posterior] = {}
        cuts = sorted({*self.ends, *(at for span in self.comparisons for at in span)})
        self.stretches = {span: self.verdict(span) for span in pairwise(cuts)}
        self.overall = self.verdict(self.ends)

    def having(self, verdict: Compared) -> list[Span]:
        return [span for span, its in self.stretches.items() if its is verdict]

    def posterior(self, span: Span) -> Posterior:
        if span not in self._posteriors:
            comparison = self.comparisons[span]
            self._posteriors[span] = locate(self.problem, self.samples, span, comparison)
        return self._posteriors[span]

    @cached_property
    def builds(self) -> BuildModel:
        """Only for a search whose later end is worse."""
        unit, percent = self.whole.rise, self.problem.scatter_percent
        heights = measure_heights(self.samples.with_outside, self.ends[0], unit)
        scatter = percent and self.samples.worsening(percent)
        return BuildModel(self.problem, heights, self.ends, unit, scatter)

    def is_too_small(self, step: Span) -> bool:
        """Whether it is under half of the lasting change. Two of about half each are not."""
        rises = [self.comparisons[one].rise for one in self.confirmed if one != step]
        has_peer = max(rises, default=0.0) >= ABOUT_HALF * self.half
        least = ABOUT_HALF * self.half if has_peer else self._half_in_percent
        return self.comparisons[step].rise < least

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
    def whole(self) -> Comparison:
        return self.comparisons[self.ends]

    @property
    def straddles_limit(self) -> bool:
        limit = self.problem.limit_percent
        return bool(limit and exceeds(self.whole, self.samples.worsening(limit)) is None)

    @property
    def confirmed(self) -> list[Span]:
        """The steps that cannot be narrowed further, largest first."""
        spans = [span for span in self.having(Compared.WORSE) if not self.inside(span)]
        return sorted(spans, key=lambda span: -self.comparisons[span].rise)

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
        return not comparison or comparison.rise >= SOUGHT_SHARE * self.change_to_explain(span)

    def _in_doubt(self) -> bool:
        """A change far too small, or one that the search cannot find, may be a fluke."""
        if self.ends in self.comparisons and self.whole.interval()[1] < self.half:
            return True
        parts = (its for span, its in self.comparisons.items() if span != self.ends)
        return any(map(_shows_nothing, parts)) and not self.confirmed

    def verdict(self, span: Span) -> Compared:
        comparison = self.comparisons.get(span)
        if comparison is None:
            return Compared.UNTRIED
        whole = self.change_to_explain(span)
        at_most = comparison.interval(Z_TO_CLEAR)[1]
        if at_most < self.negligible(whole):
            return Compared.NO_WORSE if comparison.pairs >= PAIRS_TO_CLEAR else Compared.OPEN
        if comparison.odds >= self.odds_needed(span) and comparison.rise > 0:
            return Compared.WORSE
        if _shows_nothing(comparison) and at_most < (SOUGHT_SHARE * whole or self._notable):
            return Compared.NO_WORSE
        if comparison.pairs < (_PAIRS_TO_GIVE_UP if comparison.odds < 1 else _PAIRS_AT_MOST):
            return Compared.OPEN
        # With nothing filed, there is no change that has to be ruled out.
        return Compared.NO_WORSE if not whole and comparison.odds < 1 else Compared.TOO_NOISY

    def change_to_explain(self, span: Span) -> float:
        if span == self.ends or self.ends not in self.comparisons:
            return self._expected
        return max(self.whole.rise, 0.0)

    def negligible(self, whole: float) -> float:
        return min(_NEGLIGIBLE_SHARE * whole, self._notable)


def exceeds(comparison: Comparison, rise: float) -> bool | None:
    low, high = comparison.interval(Z_TO_CLEAR)
    if comparison.pairs < pairs_to_reach(ODDS_TO_SEARCH):
        return None
    if low <= rise <= high and comparison.pairs < _PAIRS_TO_SIZE:
        return None
    return comparison.rise > rise


def _shows_nothing(comparison: Comparison) -> bool:
    return comparison.pairs >= PAIRS_TO_CLEAR and comparison.odds < _ODDS_TO_CLEAR
