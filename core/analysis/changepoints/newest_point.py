"""Whether the newest point may be the first of a new regression. Higher values are worse here."""

from collections.abc import Sequence

from perftriage.core.analysis.changepoints.chance import LATER_RUNS, PAST_RUNS
from perftriage.core.analysis.changepoints.levels import level_of, median
from perftriage.core.analysis.changepoints.patterns import PatternMatch

_USUAL_SHARE = 0.95  # so a steady test, however spiky, is held for at most about one run in twenty
_MARGIN = 0.05  # of the level
_MARGIN_NOISES = 2.0
_SUSPECT_RUNS = 3  # the latest runs may be the same new step, so they excuse nothing


def usual_runs(
    values: Sequence[float], finding: PatternMatch, filed: int, gained: bool
) -> list[float]:
    """The points that show what the test does today. The filed change, if it ended, is not one."""
    stop = len(values) - _SUSPECT_RUNS
    if gained:
        since = values[finding.after.start : -1]
        runs = since[: max(stop - finding.after.start, _SUSPECT_RUNS)][-LATER_RUNS:]
        # A young level has too few runs to show the test's scatter, so the old one lends its own.
        before = values[finding.before]
        gain = median(before) - median(runs)
        return [*runs, *(run - gain for run in before)]
    since = values[max(filed + 2, finding.recovery or 0) : stop]
    return [*values[finding.before][-PAST_RUNS:], *since[-LATER_RUNS:]]


def stands_out(newest: float, usual: Sequence[float]) -> bool:
    """Whether it is well above nearly all the usual points, with their spikes and upper mode."""
    if not usual:
        return False
    level = level_of(usual)
    top = sorted(usual)[int(_USUAL_SHARE * (len(usual) - 1))]
    return newest > top + max(_MARGIN * abs(level.value), _MARGIN_NOISES * level.noise)
