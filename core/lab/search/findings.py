"""What the duels so far have established.

The commits that took part in a duel cut the range into stretches. Each stretch is worse at its
later end, or no worse, or still open.
"""

import math
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from perftriage.core.lab.search.duel import Duel, Span, find_duels
from perftriage.core.lab.search.model import Kind, Problem, Sample
from perftriage.core.lab.search.readings import Readings

_ODDS_TO_SEARCH = 20  # being wrong costs only runs
_ODDS_TO_BLAME = 100  # on top of the odds that started the search
_ODDS_ALONE = 200  # for a claim that rests on one duel

_SOUGHT_PERCENT = 5.0  # what must be ruled out when nothing was filed
_SOUGHT_SHARE = 0.5  # otherwise: of the filed change; within the range, of the change at its ends
_NEGLIGIBLE_SHARE = 0.1
_PAIRS_TO_CLEAR = 8
_PAIRS_TO_GIVE_UP = 60
_PAIRS_AT_MOST = 200
Z_TO_CLEAR = 2.6  # wider than 95%, because the bound is looked at after every round
_Z_LEFT_OVER = 1.0


class Standing(Enum):
    UNTRIED = auto()
    OPEN = auto()
    WORSE = auto()
    NO_WORSE = auto()
    TOO_NOISY = auto()


class Findings:
    """Needs at least two measurable positions."""

    def __init__(self, problem: Problem, samples: Sequence[Sample]) -> None:
        self.problem = problem
        self.readings = Readings(problem, samples)
        self.measurable = measurable(problem)
        self.ends = self.measurable[0], self.measurable[-1]
        self.duels = find_duels(self.readings)
        self.filed = self.readings.worsening(problem.filed_percent or 0.0)
        cuts = sorted({*self.ends, *(at for span in self.duels for at in span)})
        self.stretches = {span: self._standing(span) for span in pairwise(cuts)}
        self.overall = self._standing(self.ends)
        if self.overall is Standing.WORSE and self._in_doubt():
            self.overall = self._standing(self.ends, _ODDS_ALONE)

    def inside(self, span: Span) -> list[int]:
        return [at for at in self.measurable if span[0] < at < span[1]]

    def having(self, standing: Standing) -> list[Span]:
        return [span for span, its in self.stretches.items() if its is standing]

    @property
    def steps(self) -> list[Span]:
        """Confirmed steps that cannot be narrowed further, largest first."""
        spans = [span for span in self.having(Standing.WORSE) if not self.inside(span)]
        return sorted(spans, key=lambda span: -self.duels[span].rise)

    @property
    def much_is_left(self) -> bool:
        """Whether the steps fall short of the change between the ends, by more than noise."""
        whole, found = self.duels[self.ends], [self.duels[span] for span in self.steps]
        left = whole.rise - sum(duel.rise for duel in found)
        error = math.hypot(whole.error, *(duel.error for duel in found))
        return not found or left > max(_NEGLIGIBLE_SHARE * whole.rise, _Z_LEFT_OVER * error)

    def apparent_rise(self, span: Span) -> float:
        """A rough figure across rounds, good only for choosing what to try first."""
        before, after = (self.readings.by_position.get(at) for at in span)
        return median(after) - median(before) if before and after else 0.0

    def _in_doubt(self) -> bool:
        """A search that has come up empty may have been started by a fluke."""
        return bool(self.having(Standing.NO_WORSE)) and not self.steps

    def _standing(self, span: Span, odds: float | None = None) -> Standing:
        duel = self.duels.get(span)
        if duel is None:
            return Standing.UNTRIED
        whole = self._change_to_explain(span)
        sought = _SOUGHT_SHARE * whole or self.readings.worsening(_SOUGHT_PERCENT)
        at_most = duel.interval(Z_TO_CLEAR)[1]
        negligible = at_most < _NEGLIGIBLE_SHARE * whole
        if duel.odds >= (odds or self._odds_needed(span)) and duel.rise > 0 and not negligible:
            return Standing.WORSE
        if duel.pairs >= _PAIRS_TO_CLEAR and (negligible or (duel.odds < 1 and at_most < sought)):
            return Standing.NO_WORSE
        return self._undecided(span, duel)

    def _undecided(self, span: Span, duel: Duel) -> Standing:
        if duel.pairs < (_PAIRS_TO_GIVE_UP if duel.odds < 1 else _PAIRS_AT_MOST):
            return Standing.OPEN
        # With nothing filed, there is no change that has to be ruled out.
        nothing_sought = not self._change_to_explain(span)
        return Standing.NO_WORSE if nothing_sought and duel.odds < 1 else Standing.TOO_NOISY

    def _change_to_explain(self, span: Span) -> float:
        if span == self.ends or self.ends not in self.duels:
            return self.filed
        return max(self.duels[self.ends].rise, 0.0)

    def _odds_needed(self, span: Span) -> float:
        if self.inside(span):
            return _ODDS_TO_SEARCH
        return _ODDS_ALONE if span == self.ends else _ODDS_TO_BLAME


def measurable(problem: Problem) -> list[int]:
    wanted = sorted({0, problem.last}) if problem.kind is Kind.VERIFY else range(problem.last + 1)
    return [at for at in wanted if at not in problem.unmeasurable]
