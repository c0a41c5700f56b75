"""Lasting steps in series that nobody has filed."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from perftriage.core.analysis.levels import effect, median
from perftriage.core.analysis.segmenting import find_steps
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.series import Series

Progress = Callable[[int, int], None]  # series done, and their total


class LastingStep(Struct, frozen=True):
    index: int  # the first point of the new level
    before: float  # the levels on either side, in the series' unit
    after: float
    size: Effect | None  # None when the level before is zero
    verdict: Verdict  # REGRESSION or IMPROVEMENT


def find_lasting_steps(
    series: Sequence[Series], progress: Progress | None = None
) -> list[tuple[LastingStep, ...]]:
    """For each series, oldest first, the steps that still stand at its last point."""
    found = []
    for done, one in enumerate(series, 1):
        found.append(_lasting_steps(one))
        if progress:
            progress(done, len(series))
    return found


def _lasting_steps(series: Series) -> tuple[LastingStep, ...]:
    values = series.values
    edges = [0, *find_steps(values), len(values)]
    steps = []
    for start, index, stop in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = median(values[start:index]), median(values[index:stop])
        if (median(values[edges[-2] :]) - before) / (after - before) > 0.5:
            worse = (after > before) != series.higher_is_better
            size = effect(values[start:index], values[index:stop])
            verdict = Verdict.REGRESSION if worse else Verdict.IMPROVEMENT
            steps.append(LastingStep(index, before, after, size, verdict))
    return tuple(steps)
