"""How far a filed change reaches in its history: up to the newest point, and around its step."""

from statistics import median

from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Extent, Judgement
from perftriage.core.model.series import Series
from perftriage.core.units import percent_change

_NEWEST_POINTS = 3
_EARLIER_POINTS = 3
_POINTS_AROUND = 12  # that a misplaced step may be off by


def extent(series: Series, judgement: Judgement) -> Extent | None:
    values, commits, filed = series.values, series.commits, judgement.filed_index
    if not filed:
        return None
    step = judgement.step_index or filed
    before = values[max(min(step, filed) - BASELINE_RUNS, 0) : min(step, filed)]
    level, later = median(before), values[max(step, filed) :]
    readings = (
        percent_change(level, later[-1]),
        percent_change(level, median(later[-_NEWEST_POINTS:])),
    )
    # A step is sharp if no point near it lies on the wrong side of its middle.
    after = values[step : step + _POINTS_AROUND]
    middle = (level + median(after)) / 2
    sides = ({value > middle for value in side} for side in (before, after))
    first, last = max(step - 1 - _POINTS_AROUND, 0), min(step + _POINTS_AROUND, len(values) - 1)
    wider = CommitRange(commits[first], commits[last]) if commits else None
    change = values[filed] - level
    between = range(max(step, filed) + 1, len(values) - 1) if commits and change else ()
    share, weakest = min((((values[at] - level) / change, at) for at in between), default=(1, 0))
    baseline = min(step, filed) - 1
    earlier = range(max(baseline - _EARLIER_POINTS, 0), baseline) if between else ()
    nearest = max(earlier, key=lambda at: (values[at] - level) / change, default=baseline)
    is_weak = share < 0.5 and commits[nearest] and commits[weakest]
    return Extent(
        newest=commits[-1] if commits else "",
        now=tuple(reading for reading in readings if reading is not None),
        is_sharp=all(len(side) == 1 for side in sides),
        wider=wider if wider and wider.baseline and wider.compare else None,
        weakest=CommitRange(commits[nearest], commits[weakest]) if is_weak else None,
    )
