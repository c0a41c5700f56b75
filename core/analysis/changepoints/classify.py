"""What happened at one point of a series. Higher values are the direction of the filed change."""

from collections.abc import Sequence

from perftriage.core.analysis.changepoints.levels import OUTLIER_NOISES
from perftriage.core.analysis.changepoints.modes import Modes, compare_modes, find_modes
from perftriage.core.analysis.changepoints.patterns import Pattern, PatternMatch
from perftriage.core.analysis.changepoints.recovery import (
    BASELINE_RUNS,
    ENOUGH_RUNS,
    Baseline,
    baseline_of,
    is_back,
    strength,
)
from perftriage.core.analysis.changepoints.rises import FEWEST_BEFORE, Rises
from perftriage.core.model.judgement import Segment

FEWEST_AT_LEVEL = 4  # a level that was held for fewer runs is a spike, or too young to trust
_REACH = 10  # a step within this many runs of the filed range is the one that was reported


class Classifier:
    """`first` and `filed` are the first and last runs that the filed range covers."""

    def __init__(
        self, values: Sequence[float], segments: Sequence[Segment], first: int, filed: int
    ) -> None:
        self._values = values
        self._terrain = Rises(values, segments)
        self._first = first
        self._filed = filed
        self._near = sorted(filter(self._is_near, self._terrain.rises), key=self._remoteness)
        self._recovery = self._terrain.end_of(self._near[0]) if self._near else None
        self._onset = min(filed, self._near[0].start) if self._near else first
        self._baseline = self._baseline_before(self._onset)
        self._before = self._terrain.sides(self._onset)[0]
        # Reports are filed on two bad runs in a row, so a bad second run is no evidence either.
        usual = self._baseline.level.value + max(self._baseline.jump, 0) / 10
        self._since = filed + 1 + sum(value > usual for value in values[filed + 1 : filed + 2])

    def finding(self) -> PatternMatch:
        if self._onset < FEWEST_BEFORE:
            return self._plain(Pattern.FEW_BEFORE)
        if self._runs_from(self._filed) < FEWEST_AT_LEVEL:
            return self._plain(Pattern.FEW_AFTER)
        return self._by_modes() or self._standing_step() or self._over() or self._undecided()

    def strength(self) -> float:
        """From 0 to 1: how far the latest runs are from the baseline."""
        return strength(self._baseline, self._values[self._since :] or self._values[-1:])

    def _by_modes(self) -> PatternMatch | None:
        modes = find_modes(self._values, min(self._first, self._onset))
        case = compare_modes(modes, self._values[self._since :]) if modes else None
        if modes is None or case is None:
            return None
        if case in (Pattern.MODES_MOVED, Pattern.MIX_MOVED):
            return self._moved_modes(modes, case)
        if self._baseline.level.value < modes.divide:
            if min(self._values[-FEWEST_AT_LEVEL:]) > modes.divide:
                case = Pattern.LONG_HOP  # until this stay ends, it looks just like a step
            elif self._is_back():
                case = Pattern.HOP
        return self._bimodal(modes, case)

    def _moved_modes(self, modes: Modes, case: Pattern) -> PatternMatch:
        soon_after = self._values[self._since : self._since + 2 * _REACH]
        if compare_modes(modes, soon_after) is Pattern.HOP:
            return self._later_step() or self._bimodal(modes, Pattern.LONG_HOP)
        step = self._standing_step()
        if step and step.case is Pattern.STEP and min(self._values[step.after]) > modes.ceiling:
            return step
        return self._bimodal(modes, case, self._filed)

    def _standing_step(self) -> PatternMatch | None:
        for rise in self._near:
            if self._lasts(rise):
                return self._step_at(rise.start)
        if not self._near and self._stands(self._filed) and not self._later_step():
            # Too weak to be found anywhere in a history, but here is where we were told to look.
            return self._step_at(self._filed)
        return None

    def _step_at(self, step: int) -> PatternMatch:
        before, after = self._terrain.sides(step)
        if self._terrain.slopes(step):
            return self._plain(Pattern.DRIFT)
        if self._terrain.follows_a_dip(step):
            return PatternMatch(Pattern.FEW_BEFORE, before, after)
        if self._terrain.is_fading(step):
            return PatternMatch(Pattern.FADING_STEP, before, after, step)
        young = self._runs_from(step) < FEWEST_AT_LEVEL
        return PatternMatch(Pattern.FRESH_STEP if young else Pattern.STEP, before, after, step)

    def _over(self) -> PatternMatch | None:
        """The test is back at its baseline. What was it that got filed?"""
        if not self._is_back():
            return None
        if self._recovery and self._recovery - self._near[0].start >= FEWEST_AT_LEVEL:
            return self._about(self._near[0], Pattern.WENT_AWAY, self._recovery)
        level = self._baseline.level
        usual = OUTLIER_NOISES * max(level.noise, self._baseline.long_level.noise)
        if self._baseline.jump > usual:
            return self._plain(Pattern.SPIKE)
        odd = level.value - self._values[self._first - 1] > usual
        return self._plain(Pattern.ODD_BASELINE if odd else Pattern.FLAT)

    def _undecided(self) -> PatternMatch:
        if later := self._later_step():
            return later
        if self._terrain.slopes(self._near[0].start if self._near else self._filed):
            return self._plain(Pattern.DRIFT)
        if self._recovery and self._runs_from(self._recovery) < ENOUGH_RUNS:
            return self._about(self._near[0], Pattern.FADING_STEP)
        few = self._runs_from(self._since) < ENOUGH_RUNS / 2
        return self._plain(Pattern.FEW_AFTER if few else Pattern.UNSETTLED)

    def _later_step(self) -> PatternMatch | None:
        """A step beyond reach. It is the filed one again only if it is to the same level."""
        for rise in self._terrain.rises:
            if rise.start > self._filed + _REACH and self._lasts(rise):
                if self._near and self._is_like(rise, self._near[0]):
                    return self._step_at(rise.start)
                if self._terrain.slopes(rise.start):
                    return self._plain(Pattern.DRIFT)
                return self._about(rise, Pattern.LATER_STEP)
        return None

    def _is_back(self) -> bool:
        if is_back(self._baseline, self._values[self._since :]):
            return True
        if self._recovery is None or not self._is_a_true_end(self._near[0], self._recovery):
            return False
        return is_back(self._baseline, self._values[max(self._since, self._recovery) :])

    def _is_a_true_end(self, rise: Segment, end: int) -> bool:
        """Where the new level kept dipping to the old one, a few low runs are one more dip."""
        halfway = (self._baseline.level.value + rise.level) / 2
        dips = sum(value < halfway for value in self._values[rise.start : end])
        return dips <= 1 or self._runs_from(end) >= ENOUGH_RUNS

    def _is_near(self, rise: Segment) -> bool:
        if not self._first - _REACH <= rise.start <= self._filed + _REACH:
            return False
        end = self._terrain.end_of(rise)
        return end is None or end > self._filed

    def _remoteness(self, rise: Segment) -> tuple[int, float]:
        """The nearest to the filed range comes first; within it, the highest."""
        distance = max(self._first - rise.start, rise.start - self._filed, 0)
        return distance, -self._terrain.height(rise)

    def _is_like(self, one: Segment, other: Segment) -> bool:
        return abs(one.level - other.level) < (other.level - self._baseline.level.value) / 4

    def _lasts(self, rise: Segment) -> bool:
        return self._terrain.end_of(rise) is None and self._stands(rise.start)

    def _stands(self, step: int) -> bool:
        baseline = self._baseline if step == self._onset else self._baseline_before(step)
        return self._terrain.stands(step, baseline)

    def _baseline_before(self, index: int) -> Baseline:
        return baseline_of(self._values, self._terrain.held_before(index), self._filed)

    def _runs_from(self, index: int) -> int:
        return len(self._values) - index

    def _about(self, rise: Segment, case: Pattern, recovery: int | None = None) -> PatternMatch:
        return PatternMatch(case, self._before, slice(rise.start, rise.stop), rise.start, recovery)

    def _bimodal(self, modes: Modes, case: Pattern, step: int | None = None) -> PatternMatch:
        later = slice(self._since, len(self._values))
        return PatternMatch(case, modes.seen, later, step, divide=modes.divide)

    def _plain(self, case: Pattern) -> PatternMatch:
        count = len(self._values)
        start = max(self._since, count - BASELINE_RUNS)
        few = case is Pattern.FEW_AFTER or start >= count
        return PatternMatch(case, self._before, slice(self._filed if few else start, count))
