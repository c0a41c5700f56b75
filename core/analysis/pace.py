"""How fast a history gains points, by its own dates."""

from itertools import pairwise

from perftriage.core.clock import DAY
from perftriage.core.model.judgement import Pace
from perftriage.core.model.series import Series

_RECENT_POINTS = 30
_LEAST_SILENCE = 3 * DAY  # a weekend, and the time that results take to arrive
_SILENT_GAPS = 4


def pace_of(series: Series, filed: int) -> Pace | None:
    """None if the history has no dates to go by."""
    dates = sorted(series.dates)[-_RECENT_POINTS:]
    if len(dates) < 2 or dates[0] == dates[-1]:
        return None
    # A mean, as points come in bursts. One outage is left out of it.
    gaps = sorted(later - earlier for earlier, later in pairwise(dates))
    usual = gaps[:-1] if any(gaps[:-1]) else gaps
    gap, seen_at = sum(usual) / len(usual), max(series.fetched_at, dates[-1])
    has_stopped = seen_at - dates[-1] > max(_LEAST_SILENCE, _SILENT_GAPS * gap)
    return Pace(gap, series.dates[filed], dates[-1], seen_at, has_stopped)
