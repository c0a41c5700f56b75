"""Facts about the rises in a series: where each ends, and whether it still stands."""

from collections.abc import Sequence
from itertools import dropwhile, pairwise

from perftriage.core.analysis.changepoints.levels import (
    BASELINE_RUNS,
    ENOUGH_RUNS,
    LONG_RUNS,
    OUTLIER_NOISES,
    Baseline,
    level_of,
    median,
    shift_error,
)
from perftriage.core.analysis.changepoints.slopes import climbs_through
from perftriage.core.model.judgement import Segment

FEWEST_BEFORE = 5
_LATEST_RUNS = 5
_SURE = 3.0  # standard errors
_FEW_RUNS_PENALTY = 2.0  # as in Student's t: four runs must be half as far out again
_TRACE = 0.02  # of the level: so little, left of a much larger change, is not that change


class Rises:
    """A rise is a segment that is higher than the one before it."""

    def __init__(self, values: Sequence[float], segments: Sequence[Segment]) -> None:
        self._values = values
        self._segments = segments
        self.rises = [new for old, new in pairwise(segments) if new.level > old.level]

    def segment_at(self, index: int) -> Segment:
        return next(segment for segment in self._segments if index < segment.stop)

    def height(self, rise: Segment) -> float:
        return rise.level - self.segment_at(rise.start - 1).level

    def held_before(self, index: int) -> slice:
        """The runs at the level just before `index`; if that was only a burst, some before it."""
        stop = max(index, 1)
        segment = self.segment_at(stop - 1)
        reverted = stop == segment.stop and self.height(segment) < 0
        if stop - segment.start >= FEWEST_BEFORE or reverted:
            return slice(segment.start, stop)
        return slice(max(0, stop - BASELINE_RUNS), stop)

    def sides(self, step: int) -> tuple[slice, slice]:
        """The runs that show the two levels of a step."""
        start = max(self.held_before(step).start, step - BASELINE_RUNS)
        return slice(start, step), slice(
            step, min(self.segment_at(step).stop, step + BASELINE_RUNS)
        )

    def end_of(self, rise: Segment) -> int | None:
        """The start of the first later level with no real trace of this rise."""
        old = level_of(self._values[self.sides(rise.start)[0]])
        trace = max(2 * old.noise, _TRACE * abs(old.value))
        limit = old.value + min(trace, (rise.level - old.value) / 2)
        ends = (s.start for s in self._segments if s.start > rise.start and s.level <= limit)
        return next(ends, None)

    def stands(self, step: int, baseline: Baseline) -> bool:
        """Both today's level and the very latest runs are clearly above the baseline."""
        old, runs = baseline.level, self._values[max(step, self._segments[-1].start) :]
        new = level_of(runs[-LONG_RUNS:])
        height = self.segment_at(step).level - old.value
        trace = min(_TRACE * baseline.scale, max(height / 2, baseline.jump / 4))
        error = min(shift_error(old, new), shift_error(baseline.long_level, new))
        sure = _SURE * (1 + _FEW_RUNS_PENALTY / new.count) * error
        shift, sag = new.value - old.value, new.value - median(runs[-_LATEST_RUNS:])
        return shift > max(sure, old.noise, trace) and sag <= max(shift / 2, 2 * old.noise)

    def is_fading(self, step: int) -> bool:
        """The last two runs are plainly off the new level again; for a young one, the last run."""
        old, new = (level_of(self._values[side]) for side in self.sides(step))
        latest = self._values[-1 if len(self._values) - step < ENOUGH_RUNS else -2 :]
        now = self._segments[-1].level
        halfway = (old.value + min(new.value, now)) / 2
        noise = max(old.noise, new.noise)
        usual = max(OUTLIER_NOISES * noise, self._usual_dip(step, old.value) * abs(now) + 2 * noise)
        return max(latest) < min(halfway, now - usual)

    def _usual_dip(self, step: int, level: float) -> float:
        """How far under `level` one run in ten was since it was reached, as a fraction of it."""
        earlier = self._values[max(0, step - 2 * BASELINE_RUNS) : step]
        runs = sorted(dropwhile(lambda value: value < level, earlier))
        return (level - runs[len(runs) // 10]) / abs(level) if level else 0.0

    def slopes(self, index: int) -> bool:
        return climbs_through(self._values, [segment.start for segment in self._segments], index)

    def follows_a_dip(self, step: int) -> bool:
        """The level before `step` was brief and new, unlike the one that a revert restores."""
        dip, rise = self.segment_at(step - 1), self.segment_at(step)
        if dip is rise or dip.start == 0 or step - dip.start >= FEWEST_BEFORE:
            return False
        halfway = (dip.level + rise.level) / 2
        return all(s.level > halfway for s in self._segments if s.start < dip.start)
