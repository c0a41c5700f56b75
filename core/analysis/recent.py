"""Where a history was before its change, and where it is now."""

from statistics import median

from perftriage.core.model.judgement import Judgement
from perftriage.core.model.series import Series
from perftriage.core.units import percent_change

_POINTS_BEFORE = 20
_POINTS_NOW = 3


def earlier_level(series: Series, judgement: Judgement) -> float | None:
    """The median of the points before the step or the filed point, whichever came first."""
    change = min((at for at in (judgement.step_index, judgement.filed_index) if at), default=0)
    before = series.values[max(change - _POINTS_BEFORE, 0) : change]
    return median(before) if before else None


def change_now(series: Series, judgement: Judgement) -> float | None:
    """How far the latest points since the filed one lie from the earlier level, in percent."""
    level, latest = earlier_level(series, judgement), series.values[judgement.filed_index :]
    if level is None or not latest:
        return None
    return percent_change(level, median(latest[-_POINTS_NOW:]))
