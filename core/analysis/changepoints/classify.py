"""What happened at one point of a series. Higher values are the direction of the filed change."""

import math
from collections.abc import Sequence

from msgspec import structs

from perftriage.core.analysis.changepoints.chance import (
    LATER_RUNS,
    PAST_RUNS,
    Features,
    allowed_chance,
    chance_of,
    features_of,
    is_plainly_above,
)
from perftriage.core.analysis.changepoints.levels import (
    BASELINE_RUNS,
    ENOUGH_RUNS,
    OUTLIER_NOISES,
    Baseline,
    baseline_of,
    median,
)
from perftriage.core.analysis.changepoints.modes import Modes, compare_modes, find_modes
from perftriage.core.analysis.changepoints.patterns import Pattern, PatternMatch
from perftriage.core.analysis.changepoints.rises import FEWEST_BEFORE, Rises
from perftriage.core.analysis.changepoints.slopes import SMALLEST_CREEP, find_creep
from perftriage.core.model.judgement import EVEN_CHANCE, Segment, Verdict

FEWEST_AT_LEVEL = 4  # a level that was held for fewer runs is a spike, or too young to trust
_REACH = 10  # a step within this many runs of the filed range is the one that was reported
_FILED_AT = 0.05  # of the level: the change at which reports are usually filed
_VISIBLE_NOISES = 4.0
_NEAR_CERTAIN = 0.9  # a chance that makes a step even where the fitted levels show none


class Classifier:
    """`first` and `filed` are the first and last runs that the filed range covers."""

    def __init__(
        self, values: Sequence[float], segments: Sequence[Segment], first: int, filed: int
    ) -> None:
        self._values = values
        self._rises = Rises(values, segments)
        self._first = first
        self._filed = filed
        self._near = sorted(filter(self._is_near, self._rises.rises), key=self._remoteness)
        self._recovery = self._rises.end_of(self._near[0]) if self._near else None
        self._onset = min(filed, self._near[0].start) if self._near else first
        self._baseline = self._baseline_before(self._onset)
        self._before = self._rises.sides(self._onset)[0]
        # Reports are filed on two bad runs in a row, so the second run is no evidence either.
        self._since = min(filed + 2, len(values) - 1)
        self._today = self._since  # the first of the runs that speak for today's level
        if self._recovery and self._is_a_true_end(self._near[0], self._recovery):
            self._today = max(self._since, self._recovery)
        self._modes = find_modes(values, min(first, self._onset))
        self._mix = compare_modes(self._modes, values[self._since :]) if self._modes else None
        self._change = self._find_change()
        self._stands_out = bool(self._change and self._change.case.verdict is Verdict.REGRESSION)
        self._past = values[max(0, self._onset - PAST_RUNS) : max(self._onset, 1)]
        self._later = values[self._today :][-LATER_RUNS:]
        self.features = self._features()
        self.scatter = self._baseline.level.noise / self._least_change()
        self._creep = self._filed_creep()
        self.chance = max(self._chance(), EVEN_CHANCE * bool(self._creep))

    def finding(self, risk: float) -> PatternMatch:
        """The test is back if the chance is under `risk`. The shapes only say how it got there."""
        if self._creep:
            return self._creep
        if self._onset < FEWEST_BEFORE:
            return self._plain(Pattern.FEW_BEFORE)
        if self._runs_from(self._filed) < FEWEST_AT_LEVEL:
            return self._plain(Pattern.FEW_AFTER)
        if self.chance < allowed_chance(risk, self._runs_from(self._filed), self.scatter):
            return self._over()
        if self._change is None:
            return self._undecided()
        if self._stands_out and self.chance < EVEN_CHANCE:
            young = Pattern.FRESH_STEP if self._change.divide is None else Pattern.LONG_HOP
            return structs.replace(self._change, case=young)
        return self._change

    def _filed_creep(self) -> PatternMatch | None:
        """A long range that the level crept over, such as a scan's draft has, holds no one step."""
        values, first, filed = self._values, self._first, self._filed
        if filed - first < _REACH:
            return None
        margin = max(_REACH, (filed - first) // 4)
        creep = find_creep(values[max(first - margin, 0) : filed + margin])
        if creep is None or not creep.before < creep.after:
            return None
        lasting = min((creep.after - creep.before) / 2, SMALLEST_CREEP * abs(creep.before))
        if median(values[-FEWEST_BEFORE:]) - creep.before < lasting:
            return None
        start = max(first - _REACH, 0)
        before = slice(start, max(first, start + FEWEST_BEFORE))
        return PatternMatch(Pattern.CREEP, before, slice(filed, filed + margin))

    def _chance(self) -> float:
        if self._onset < FEWEST_BEFORE:
            return EVEN_CHANCE
        return max(chance_of(self.features), EVEN_CHANCE * self._is_plainly_above())

    def _features(self) -> Features:
        """Once many runs have shown the usual mix of two modes, a hop is no evidence."""
        same_mix = self._mix is Pattern.HOP and len(self._later) >= BASELINE_RUNS
        modes = self._modes if same_mix else None
        past, later = self._heights(self._past, modes), self._heights(self._later, modes)
        return features_of(past, later, self._stands_out)

    def _heights(self, runs: Sequence[float], modes: Modes | None = None) -> list[float]:
        """How far each run is above the old level, or above its own mode, in least changes."""
        home, unit = self._baseline.home, self._least_change()
        if modes:
            return [modes.offset(run) / unit for run in runs]
        return [(run - home) / unit for run in runs]

    def _least_change(self) -> float:
        """A filed change that is smaller than usual has to be gone, and not merely small."""
        baseline = self._baseline
        filed = self._values[self._filed] - self._values[max(self._first - 1, 0)]
        visible = max(baseline.jump, filed, _VISIBLE_NOISES * baseline.level.noise)
        return min(_FILED_AT * baseline.scale, visible or math.inf)

    def _is_plainly_above(self) -> bool:
        """What anyone can see on the chart, and no noise in the past may argue away."""
        step = self._change.step if self._change and self._stands_out else None
        if step is not None and self._runs_from(step) >= ENOUGH_RUNS:
            return True
        if self._runs_from(self._filed) < FEWEST_AT_LEVEL:
            return False
        past = self._heights(self._past)
        recent = self._heights(self._values[-FEWEST_AT_LEVEL:])
        return is_plainly_above(past, self._heights(self._later), recent)

    def _find_change(self) -> PatternMatch | None:
        if self._onset < FEWEST_BEFORE or self._runs_from(self._filed) < FEWEST_AT_LEVEL:
            return None
        if self._modes is None or self._mix is None:
            return self._standing_step()
        if self._mix in (Pattern.MODES_MOVED, Pattern.MIX_MOVED):
            return self._moved_modes(self._modes, self._mix)
        return self._bimodal(self._modes, Pattern.LONG_HOP)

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
        before, after = self._rises.sides(step)
        if self._rises.slopes(step):
            return self._plain(Pattern.DRIFT)
        if self._rises.follows_a_dip(step):
            return PatternMatch(Pattern.FEW_BEFORE, before, after)
        if self._rises.is_fading(step):
            return PatternMatch(Pattern.FADING_STEP, before, after, step)
        young = self._runs_from(step) < FEWEST_AT_LEVEL
        return PatternMatch(Pattern.FRESH_STEP if young else Pattern.STEP, before, after, step)

    def _over(self) -> PatternMatch:
        """The test is back at its baseline. What was it that got filed?"""
        if self._modes and self._mix is not None:
            return self._bimodal(self._modes, Pattern.HOP)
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
        if self._rises.slopes(self._near[0].start if self._near else self._filed):
            return self._plain(Pattern.DRIFT)
        if self._recovery and self._runs_from(self._recovery) < ENOUGH_RUNS:
            return self._about(self._near[0], Pattern.FADING_STEP)
        if self.chance >= _NEAR_CERTAIN and not self._recovery:
            return self._step_at(self._near[0].start if self._near else self._filed)
        few = self._runs_from(self._since) < ENOUGH_RUNS / 2
        return self._plain(Pattern.FEW_AFTER if few else Pattern.UNSETTLED)

    def _later_step(self) -> PatternMatch | None:
        """A step beyond reach. It is the filed one again only if it is to the same level."""
        for rise in self._rises.rises:
            if rise.start > self._filed + _REACH and self._lasts(rise):
                if self._near and self._is_like(rise, self._near[0]):
                    return self._step_at(rise.start)
                if self._rises.slopes(rise.start):
                    return self._plain(Pattern.DRIFT)
                return self._about(rise, Pattern.LATER_STEP)
        return None

    def _is_a_true_end(self, rise: Segment, end: int) -> bool:
        """Where the new level kept dipping to the old one, a few low runs are one more dip."""
        halfway = (self._baseline.level.value + rise.level) / 2
        dips = sum(value < halfway for value in self._values[rise.start : end])
        return dips <= 1 or self._runs_from(end) >= ENOUGH_RUNS

    def _is_near(self, rise: Segment) -> bool:
        if not self._first - _REACH <= rise.start <= self._filed + _REACH:
            return False
        end = self._rises.end_of(rise)
        return end is None or end > self._filed

    def _remoteness(self, rise: Segment) -> tuple[int, float]:
        """The nearest to the filed range comes first; within it, the highest."""
        distance = max(self._first - rise.start, rise.start - self._filed, 0)
        return distance, -self._rises.height(rise)

    def _is_like(self, one: Segment, other: Segment) -> bool:
        return abs(one.level - other.level) < (other.level - self._baseline.level.value) / 4

    def _lasts(self, rise: Segment) -> bool:
        return self._rises.end_of(rise) is None and self._stands(rise.start)

    def _stands(self, step: int) -> bool:
        baseline = self._baseline if step == self._onset else self._baseline_before(step)
        return self._rises.stands(step, baseline)

    def _baseline_before(self, index: int) -> Baseline:
        return baseline_of(self._values, self._rises.held_before(index), self._filed)

    def _runs_from(self, index: int) -> int:
        return len(self._values) - index

    def _about(self, rise: Segment, case: Pattern, recovery: int | None = None) -> PatternMatch:
        return PatternMatch(case, self._before, slice(rise.start, rise.stop), rise.start, recovery)

    def _bimodal(self, modes: Modes, case: Pattern, step: int | None = None) -> PatternMatch:
        later = slice(self._since, len(self._values))
        return PatternMatch(case, modes.seen, later, step, divide=modes.divide)

    def _plain(self, case: Pattern) -> PatternMatch:
        count = len(self._values)
        start = max(self._today, count - (LATER_RUNS if case.verdict.closable else ENOUGH_RUNS))
        few = case is Pattern.FEW_AFTER
        return PatternMatch(case, self._before, slice(self._filed if few else start, count))
