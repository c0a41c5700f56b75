"""Lasting steps in series that nobody has filed.

A filed point says where to look. A scan looks everywhere, so each step must also be too unlikely
to have come from the same runs in a chance order, whatever their distribution.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.analysis.changepoints.classify import FEWEST_AT_LEVEL
from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS, LONG_RUNS, effect, median
from perftriage.core.analysis.changepoints.rises import FEWEST_BEFORE
from perftriage.core.analysis.changepoints.slopes import find_creep, noise_of
from perftriage.core.analysis.changepoints.verdict import FittedSeries
from perftriage.core.model.judgement import Effect, Segment, Verdict
from perftriage.core.model.series import Series

Progress = Callable[[int, int], None]  # series done, and their total

# Upper bounds on the false alarms to be expected; the true rates are far lower.
_ALARMS_PER_SCAN = 15.0
_ALARMS_PER_SERIES = 0.02
FEWEST_POINTS = FEWEST_BEFORE + FEWEST_AT_LEVEL  # in which a step can show
_SMALLEST_STEP = 0.01  # of the level
_SMALLEST_REMAINDER = 0.10  # of the old level, for a regression that was mostly repaired
_SUDDEN_POINTS = (3, 5)  # on each side; an outlier can fake the first, and a slope the second
_SUDDEN_IN_NOISES = 3
_LARGEST_JUMP = 1 / 3  # of a creep that was partly repaired
_UNACCOUNTED = 0.17  # of a creep: how far the steps in it may be from adding up to it
_CLEAN = 3.0  # the gap between two levels, over the whole spread of either


class LastingStep(Struct, frozen=True):
    index: int  # the first point of the new level
    before: float  # the levels on either side, in the series' unit
    after: float
    size: Effect | None  # None for a creep, and when the level before is zero
    verdict: Verdict  # REGRESSION or IMPROVEMENT
    latest: float | None = None  # the level today, of a regression that was partly repaired
    until: int | None = None  # for a creep, the first point of its final level


def find_lasting_steps(
    series: Sequence[Series], progress: Progress | None = None, smallest: float = 0.0
) -> list[tuple[LastingStep, ...]]:
    """For each series, oldest first, the steps that still stand at its last point.

    `smallest`, as a share of the level, asks for smaller steps than are usually looked for.
    """
    alarm_rate = min(_ALARMS_PER_SERIES, _ALARMS_PER_SCAN / max(len(series), 1))
    found = []
    for done, one in enumerate(series, 1):
        chart = FittedSeries(one.values, one.higher_is_better)
        levels = _established(chart.segments)
        steps = _with_creeps(one, list(_lasting_steps(one, chart, levels, alarm_rate)))
        steps = list(_with_repairs(one, levels, _with_repaired_creep(one, levels, steps)))
        if 0 < smallest < _SMALLEST_STEP:
            steps += list(_small_steps(one, steps, smallest, alarm_rate))
        found.append(tuple(sorted(steps, key=lambda step: step.index)))
        if progress:
            progress(done, len(series))
    return found


def _small_steps(
    series: Series, known: Sequence[LastingStep], smallest: float, alarm_rate: float
) -> Iterator[LastingStep]:
    """Looks between the known steps again, with most of the level taken away.

    That lowers every bar that is a share of the level, and none that the noise sets.
    """
    starts = [0, *(step.until or step.index for step in known)]
    for start, stop in zip(starts, [*(s.index for s in known), len(series.values)], strict=True):
        values = series.values[start:stop]
        if len(values) < FEWEST_POINTS:
            continue
        base = median(values) * (1 - smallest / _SMALLEST_STEP / 2)
        rest = Series(tuple(v - base for v in values), higher_is_better=series.higher_is_better)
        chart = FittedSeries(rest.values, rest.higher_is_better)
        for step in _lasting_steps(rest, chart, _established(chart.segments), alarm_rate):
            before, after = step.before + base, step.after + base
            is_small = abs(after - before) <= _SMALLEST_STEP * abs(before)
            if is_small and step.latest is None:
                size = effect(*_sides(values, 0, step.index, len(values), BASELINE_RUNS))
                yield LastingStep(start + step.index, before, after, size, step.verdict)


def _with_creeps(series: Series, steps: list[LastingStep]) -> list[LastingStep]:
    """A creep is often fitted as a staircase, so it replaces steps that are not sudden."""
    edges = [0, *(step.index for step in steps), len(series.values)]
    whole = _creep(series, 0, edges[-1])
    if whole and not any(_is_sudden(series.values, step) for step in steps):
        return [whole]
    between = (_creep(series, *ends) for ends in pairwise(edges)) if steps else ()
    latest = median(series.values[-FEWEST_BEFORE:]) if steps else 0.0
    lasting = (c for c in between if c and (latest - c.before) / (c.after - c.before) >= 0.5)
    parts = sorted((*steps, *lasting), key=lambda step: step.index)
    # Noise can make one stair look sudden, which must not hide the rest of the climb.
    total = sum(step.after - step.before for step in parts)
    if whole and abs(total / (whole.after - whole.before) - 1) > _UNACCOUNTED:
        return [whole]
    return parts


def _with_repaired_creep(
    series: Series, levels: Sequence[Segment], steps: list[LastingStep]
) -> list[LastingStep]:
    """Adds a creep up to the worst level, which the ends do not show once some of it is gone."""
    worst = (min if series.higher_is_better else max)(levels, key=lambda s: s.level, default=None)
    if worst is None or abs(worst.level - levels[-1].level) <= _SMALLEST_REMAINDER * abs(
        worst.level
    ):
        return steps
    values = series.values
    earlier = [step for step in steps if step.index < worst.stop]
    firm = [
        s for s in earlier if s.until or s.verdict is Verdict.IMPROVEMENT or _is_sudden(values, s)
    ]
    start = (firm[-1].until or firm[-1].index) if firm else 0
    creep = _creep(series, start, worst.stop)
    if creep is None or creep.verdict is not Verdict.REGRESSION:
        return steps
    sides = (
        _sides(values, start, at, worst.stop, FEWEST_BEFORE)
        for at in range(creep.index, worst.stop - 1)
    )
    jump = max(abs(median(after) - median(before)) for before, after in sides)
    if jump > _LARGEST_JUMP * abs(creep.after - creep.before):
        return steps  # a stretch that ends soon after a step can pass for a creep
    old = Segment(start, max(creep.index, start + FEWEST_BEFORE), creep.before)
    later = levels[levels.index(worst) :]  # whose levels have no unit
    if not _never_back(
        values, old, [replace(s, level=median(values[s.start : s.stop])) for s in later]
    ):
        return steps
    before, after = [s for s in earlier if s.index <= start], steps[len(earlier) :]
    return [*before, replace(creep, latest=_today(series, levels)), *after]


def _with_repairs(
    series: Series, levels: Sequence[Segment], steps: Sequence[LastingStep]
) -> Iterator[LastingStep]:
    """Gives today's level to each regression that a later improvement took a part of."""
    for at, step in enumerate(steps):
        is_followed = any(later.verdict is Verdict.IMPROVEMENT for later in steps[at:])
        if step.verdict is Verdict.REGRESSION and is_followed:
            today = _today(series, levels)
            gone = (step.after - today) * math.copysign(1, step.after - step.before)
            if gone > _SMALLEST_STEP * abs(step.after):
                step = replace(step, latest=today)
        yield step


def _is_sudden(values: Sequence[float], step: LastingStep) -> bool:
    least = max(0.75 * abs(step.after - step.before), _SUDDEN_IN_NOISES * noise_of(values))
    sides = (_sides(values, 0, step.index, len(values), points) for points in _SUDDEN_POINTS)
    return all(abs(median(after) - median(before)) > least for before, after in sides)


def _creep(series: Series, start: int, stop: int) -> LastingStep | None:
    creep = find_creep(series.values[start:stop])
    if creep is None:
        return None
    better = (creep.after > creep.before) == series.higher_is_better
    verdict = Verdict.IMPROVEMENT if better else Verdict.REGRESSION
    index, until = start + creep.start, start + creep.stop
    return LastingStep(index, creep.before, creep.after, None, verdict, until=until)


def _lasting_steps(
    series: Series, chart: FittedSeries, levels: Sequence[Segment], alarm_rate: float
) -> Iterator[LastingStep]:
    found: list[tuple[int, int, int, Verdict, float | None]] = []
    places = max(len(chart.values) - FEWEST_BEFORE - FEWEST_AT_LEVEL + 1, 1)
    for at, (old, new) in enumerate(pairwise(levels)):
        height = new.level - old.level
        if abs(height) <= _SMALLEST_STEP * abs(old.level):
            continue
        better = (height > 0) == series.higher_is_better
        is_repaired = (levels[-1].level - old.level) / height < 0.5
        if is_repaired and (better or not _never_back(chart.values, old, levels[at + 1 :])):
            continue
        returns = at > 0 and abs(new.level - levels[at - 1].level) < abs(height) / 4
        if better and returns:
            continue  # the end of a regression is no improvement of its own
        step = _departure(chart.segments, old, new)
        start = _last_alike(levels[at::-1], height).start
        # The runs long after a dip are no evidence that the dip was a level.
        stop = new.stop if returns else _last_alike(levels[at + 1 :], height).stop
        before, after = _sides(chart.values, start, step, stop, LONG_RUNS)
        limit = _ALARMS_PER_SERIES if _is_clean(before, after) else alarm_rate
        if _chance(before, after) * places > limit:
            continue
        verdict = Verdict.IMPROVEMENT if better else Verdict.REGRESSION
        then = FittedSeries(series.values[:stop], series.higher_is_better) if is_repaired else chart
        if then.rule(step, step, height > 0).verdict is verdict:
            today = _today(series, levels) if is_repaired else None
            found.append((start, step, stop, verdict, today))
    # A level ends at the next step, however small, or that step would be counted twice.
    edges = [0, *(step for _, step, *_ in found), len(series.values)]
    for at, (start, step, stop, verdict, today) in enumerate(found):
        start, stop = max(start, edges[at]), min(stop, edges[at + 2])
        before, after = _sides(series.values, start, step, stop, BASELINE_RUNS)
        size = effect(before, after)
        yield LastingStep(step, median(before), median(after), size, verdict, today)


def _today(series: Series, levels: Sequence[Segment]) -> float:
    return median(series.values[levels[-1].start : levels[-1].stop][-BASELINE_RUNS:])


def _never_back(values: Sequence[float], old: Segment, later: Sequence[Segment]) -> bool:
    """Whether every later level, today's beyond doubt, is still well past the old one."""
    side = math.copysign(1, later[0].level - old.level)
    if any(side * (s.level - old.level) <= _SMALLEST_REMAINDER * abs(old.level) for s in later):
        return False
    before, today = (values[s.start : s.stop][-LONG_RUNS:] for s in (old, later[-1]))
    return _chance(before, today) <= _ALARMS_PER_SERIES


def _established(segments: Sequence[Segment]) -> list[Segment]:
    """The levels that held long enough to compare; the last may be a little younger."""
    return [
        segment
        for segment in segments
        if segment.stop - segment.start
        >= (FEWEST_AT_LEVEL if segment is segments[-1] else FEWEST_BEFORE)
    ]


def _last_alike(levels: Sequence[Segment], height: float) -> Segment:
    """How far the first level goes on, past brief dips and steps much smaller than `height`."""
    *_, last = takewhile(lambda s: abs(s.level - levels[0].level) <= abs(height) / 2, levels)
    return last


def _departure(segments: Sequence[Segment], old: Segment, new: Segment) -> int:
    """Where the series left the old level for good, with brief levels on the way to the new."""
    step = new.start
    for brief in reversed([s for s in segments if old.stop <= s.start < new.start]):
        if (brief.level - old.level) / (new.level - old.level) < 0.25:
            break
        step = brief.start
    return step


def _sides(
    values: Sequence[float], start: int, step: int, stop: int, runs: int
) -> tuple[Sequence[float], Sequence[float]]:
    return values[max(start, step - runs) : step], values[step : min(stop, step + runs)]


def _is_clean(before: Sequence[float], after: Sequence[float]) -> bool:
    gap = max(min(after) - max(before), min(before) - max(after))
    return gap > _CLEAN * max(max(before) - min(before), max(after) - min(after))


def _chance(before: Sequence[float], after: Sequence[float]) -> float:
    """Fisher's exact test: that so many of the runs nearer the new level would come after."""
    old, new = median(before), median(after)
    moved = [abs(value - new) < abs(value - old) for value in (*before, *after)]
    total, hits = sum(moved), sum(moved[len(before) :])
    orders = sum(
        math.comb(len(after), k) * math.comb(len(before), total - k)
        for k in range(hits, min(total, len(after)) + 1)
    )
    return orders / math.comb(len(moved), total)
