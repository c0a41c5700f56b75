"""What happened at one point of a series. Higher values are the direction of the filed change."""

from collections.abc import Sequence
from itertools import pairwise

from perftriage.core.analysis.steps import today
from perftriage.core.analysis.steps.drift import climbs_through
from perftriage.core.analysis.steps.findings import Case, Finding
from perftriage.core.analysis.steps.levels import (
    OUTLIER_NOISES,
    Level,
    level_of,
    median,
    shift_error,
)
from perftriage.core.analysis.steps.modes import compare_modes, find_modes
from perftriage.core.model.judgement import Segment

REACH = 10  # a step within this many runs of the filed range is the one that was reported
FEWEST_BEFORE = 5
FEWEST_AT_LEVEL = 4  # a level that was held for fewer runs is a spike, or too young to trust
_TODAY_RUNS = 5
_SURE = 3.0  # standard errors
_FEW_RUNS_PENALTY = 2.0  # as in Student's t: four runs must be half as far out again
_TRACE = 0.02  # of the level: so little, left of a much larger change, is not that change


class Inquiry:
    """`first` and `filed` are the first and last runs that the filed range covers."""

    def __init__(
        self, values: Sequence[float], segments: Sequence[Segment], first: int, filed: int
    ):
        self._values = values
        self._segments = segments
        self._first = first
        self._filed = filed
        self._rises = [new for old, new in pairwise(self._segments) if new.level > old.level]
        self._near = sorted(
            (
                rise
                for rise in self._rises
                if first - REACH <= rise.start <= filed + REACH and not self._ended(rise, filed)
            ),
            key=self._remoteness,
        )
        self._onset = min(filed, self._near[0].start) if self._near else first
        self._baseline = self._baseline_before(self._onset)
        # Reports are filed on two bad runs in a row, so a bad second run is no evidence either.
        second = values[filed + 1 : filed + 2]
        self._since = filed + 1 + sum(not self._is_usual(value) for value in second)

    def finding(self) -> Finding:
        if self._onset < FEWEST_BEFORE:
            return self._plain(Case.FEW_BEFORE)
        if len(self._values) - self._filed < FEWEST_AT_LEVEL:
            return self._plain(Case.FEW_AFTER)
        return self._by_modes() or self._standing_step() or self._over() or self._undecided()

    def strength(self) -> float:
        """From 0 to 1: how far the latest runs are from the baseline."""
        return today.strength(self._baseline, self._values[self._since :] or self._values[-1:])

    def _by_modes(self) -> Finding | None:
        modes = find_modes(self._values, min(self._first, self._onset))
        if modes is None:
            return None
        later = slice(self._since, len(self._values))
        case = compare_modes(modes, self._values[later])
        if case in (Case.MODES_MOVED, Case.MIX_MOVED):
            if compare_modes(modes, self._values[later][: 2 * REACH]) is Case.HOP:
                return self._later_step() or Finding(
                    Case.LONG_HOP, modes.seen, later, divide=modes.divide
                )
            step = self._standing_step()
            if step and step.case is Case.STEP and min(self._values[step.after]) > modes.ceiling:
                return step
            return Finding(case, modes.seen, later, self._filed, divide=modes.divide)
        if case is None:
            return None
        if case is Case.LONG_HOP and self._baseline.level.value < modes.divide and self._is_back():
            case = Case.HOP
        return Finding(case, modes.seen, later, divide=modes.divide)

    def _standing_step(self) -> Finding | None:
        for rise in self._near:
            if not self._ended(rise, len(self._values)) and self._stands(rise.start):
                return self._step_at(rise.start)
        if not self._near and not self._later_step() and self._stands(self._filed):
            # Too weak to be found anywhere in a history, but here is where we were told to look.
            return self._step_at(self._filed)
        return None

    def _step_at(self, step: int) -> Finding:
        held = self._held_before(step)
        before = slice(max(held.start, step - today.BASELINE_RUNS), step)
        after = slice(step, min(self._segment_at(step).stop, step + today.BASELINE_RUNS))
        if self._slopes(step):
            return self._plain(Case.DRIFT)
        if self._follows_a_dip(step):
            return Finding(Case.FEW_BEFORE, slice(self._segment_at(step - 1).start, step), after)
        if self._is_fading(step, level_of(self._values[before]), level_of(self._values[after])):
            return Finding(Case.FADING_STEP, before, after, step)
        young = len(self._values) - step < FEWEST_AT_LEVEL
        return Finding(Case.FRESH_STEP if young else Case.STEP, before, after, step)

    def _over(self) -> Finding | None:
        """The test is back at its baseline. What was it that got filed?"""
        if not self._is_back():
            return None
        recovery = self._recovery()
        if recovery is not None and recovery - self._near[0].start >= FEWEST_AT_LEVEL:
            rise = self._near[0]
            after = slice(rise.start, rise.stop)
            return Finding(Case.WENT_AWAY, self._before(), after, rise.start, recovery)
        level = self._baseline.level
        if self._baseline.jump > OUTLIER_NOISES * level.noise:
            return self._plain(Case.SPIKE)
        dip = level.value - self._values[self._first - 1]
        odd = dip > max(OUTLIER_NOISES * level.noise, _TRACE * self._baseline.scale)
        return self._plain(Case.ODD_BASELINE if odd else Case.FLAT)

    def _undecided(self) -> Finding:
        if later := self._later_step():
            return later
        if self._slopes(self._near[0].start if self._near else self._filed):
            return self._plain(Case.DRIFT)
        recovery = self._recovery()
        if recovery is not None and len(self._values) - recovery < today.ENOUGH_RUNS:
            rise = self._near[0]
            after = slice(rise.start, rise.stop)
            return Finding(Case.FADING_STEP, self._before(), after, rise.start)
        few = len(self._values) - self._since < today.ENOUGH_RUNS / 2
        return self._plain(Case.FEW_AFTER if few else Case.UNSETTLED)

    def _later_step(self) -> Finding | None:
        """A step beyond reach. It is the filed one only if that went away and this is its like."""
        for rise in self._rises:
            late = rise.start > self._filed + REACH
            if late and not self._ended(rise, len(self._values)) and self._stands(rise.start):
                if self._near and self._is_like(rise, self._near[0]):
                    return self._step_at(rise.start)
                if self._slopes(rise.start):
                    return self._plain(Case.DRIFT)
                return Finding(
                    Case.LATER_STEP, self._before(), slice(rise.start, rise.stop), rise.start
                )
        return None

    def _is_back(self) -> bool:
        if today.is_back(self._baseline, self._values[self._since :]):
            return True
        recovery = self._recovery()
        if recovery is None:
            return False
        back = self._values[max(self._since, recovery) :]
        return self._is_a_true_end(recovery) and today.is_back(self._baseline, back)

    def _is_a_true_end(self, recovery: int) -> bool:
        """Where the new level kept dipping to the old one, a few low runs are one more dip."""
        rise = self._near[0]
        halfway = (self._baseline.level.value + rise.level) / 2
        dips = sum(value < halfway for value in self._values[rise.start : recovery])
        return dips <= 1 or len(self._values) - recovery >= today.ENOUGH_RUNS

    def _recovery(self) -> int | None:
        """Where the step nearest to the filed point ended."""
        return self._end_of(self._near[0]) if self._near else None

    def _end_of(self, rise: Segment) -> int | None:
        """The start of the first later level with no real trace of this rise."""
        old = level_of(self._values[self._held_before(rise.start)][-today.BASELINE_RUNS :])
        trace = max(2 * old.noise, _TRACE * abs(old.value))
        limit = old.value + min(trace, (rise.level - old.value) / 2)
        ends = (s.start for s in self._segments if s.start > rise.start and s.level <= limit)
        return next(ends, None)

    def _ended(self, rise: Segment, by: int) -> bool:
        end = self._end_of(rise)
        return end is not None and end <= by

    def _stands(self, step: int) -> bool:
        """Both the runs since `step` and the very latest are clearly above those before it."""
        baseline = self._baseline if step == self._onset else self._baseline_before(step)
        old, runs = baseline.level, self._values[max(step, self._segments[-1].start) :]
        new = level_of(runs[-today.LONG_RUNS :])
        height = self._segment_at(step).level - old.value
        least = min(_TRACE * baseline.scale, max(height / 2, baseline.jump / 4))
        shift = new.value - old.value
        error = min(shift_error(old, new), shift_error(baseline.long_level, new))
        sure = _SURE * (1 + _FEW_RUNS_PENALTY / new.count)
        sag = new.value - median(runs[-_TODAY_RUNS:])
        return shift > max(sure * error, old.noise, least, 0) and sag <= max(
            shift / 2, 2 * old.noise
        )

    def _slopes(self, step: int) -> bool:
        return climbs_through(self._values, [segment.start for segment in self._segments], step)

    def _is_fading(self, step: int, old: Level, new: Level) -> bool:
        """The last two runs are plainly off the new level again; for a young one, the last run."""
        latest = self._values[-1 if len(self._values) - step < today.ENOUGH_RUNS else -2 :]
        halfway = (old.value + new.value) / 2
        today_level = self._segments[-1].level
        limit = today_level - OUTLIER_NOISES * max(old.noise, new.noise)
        return max(latest) < min(halfway, limit, (old.value + today_level) / 2)

    def _follows_a_dip(self, step: int) -> bool:
        """The level before `step` was brief and new, unlike the one that a revert restores."""
        dip, rise = self._segment_at(step - 1), self._segment_at(step)
        if dip is rise or dip.start == 0 or step - dip.start >= FEWEST_BEFORE:
            return False
        halfway = (dip.level + rise.level) / 2
        return all(s.level > halfway for s in self._segments if s.start < dip.start)

    def _is_like(self, one: Segment, other: Segment) -> bool:
        return abs(one.level - other.level) < (other.level - self._baseline.level.value) / 4

    def _is_usual(self, value: float) -> bool:
        return value - self._baseline.level.value <= max(self._baseline.jump, 0) / 10

    def _remoteness(self, rise: Segment) -> tuple[int, float]:
        """The nearest to the filed range comes first; within it, the highest."""
        distance = max(self._first - rise.start, rise.start - self._filed, 0)
        return distance, self._segment_at(rise.start - 1).level - rise.level

    def _segment_at(self, index: int) -> Segment:
        return next(segment for segment in self._segments if index < segment.stop)

    def _held_before(self, index: int) -> slice:
        """The runs at the level just before `index`; if that was only a burst, some before it."""
        stop = max(index, 1)
        segment = self._segment_at(stop - 1)
        reverted = segment.level < self._segment_at(max(segment.start - 1, 0)).level
        if stop - segment.start >= FEWEST_BEFORE or reverted and stop == segment.stop:
            return slice(segment.start, stop)
        return slice(max(0, stop - today.BASELINE_RUNS), stop)

    def _baseline_before(self, index: int) -> today.Baseline:
        return today.baseline_of(self._values, self._held_before(index), self._filed)

    def _before(self) -> slice:
        return slice(max(0, self._onset - self._baseline.level.count), self._onset)

    def _plain(self, case: Case) -> Finding:
        count = len(self._values)
        start = max(self._since, count - today.BASELINE_RUNS)
        few = case is Case.FEW_AFTER or start >= count
        return Finding(case, self._before(), slice(self._filed if few else start, count))
