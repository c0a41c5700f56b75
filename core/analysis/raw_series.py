"""Verdicts on series that have no filing: only values, and perhaps the index of an alert."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS, OUTLIER_NOISES, level_of
from perftriage.core.analysis.changepoints.verdict import FittedSeries, PointVerdict
from perftriage.core.model.judgement import EVEN_CHANCE, RISK, Verdict

_STEPS_JUDGED = 20


class RawJudgement(Struct, frozen=True):
    verdict: Verdict
    score: float  # from 0 to 1; higher: likelier a real regression
    chance: float  # the probability of a lasting change
    steps: tuple[int, ...]  # the first indices of new levels


def judge_values(
    values: Sequence[float | None],
    alert_index: int | None = None,
    higher_is_better: bool = False,
    risk: float = RISK,
) -> RawJudgement:
    """Missing values keep their indices. Without an alert, the series' own steps are judged."""
    runs = {i: v for i, v in enumerate(values) if v is not None and math.isfinite(v)}
    indices = list(runs)
    chart = FittedSeries(list(runs.values()), higher_is_better, risk)
    filed = bisect_left(indices, alert_index or 0)
    if filed == len(indices):
        return RawJudgement(
            Verdict.UNCLEAR,
            EVEN_CHANCE,
            EVEN_CHANCE,
            tuple(indices[step] for step in chart.steps()),
        )
    if alert_index is None:
        ruling, steps = _worst_step(chart), chart.steps()
    else:
        ruling = chart.held_for_newest(chart.rule(filed, filed, _alert_rose(chart, filed)), filed)
        steps = chart.steps(ruling.finding)
    return RawJudgement(
        ruling.verdict, ruling.score, ruling.chance, tuple(indices[step] for step in steps)
    )


def _alert_rose(chart: FittedSeries, filed: int) -> bool:
    """An alert is for the worse, unless its run is plainly better than those before it."""
    level = level_of(chart.values[max(0, filed - BASELINE_RUNS) : max(filed, 1)])
    rise = chart.values[filed] - level.value
    plain = abs(rise) > OUTLIER_NOISES * level.noise
    return rise > 0 if plain else not chart.higher_is_better


def _worst_step(chart: FittedSeries) -> PointVerdict:
    segments, worse_is_up = chart.segments, not chart.higher_is_better
    overall = segments[-1].level - segments[0].level
    rulings = []
    for old, new in pairwise(segments[-_STEPS_JUDGED - 1 :]):
        height = new.level - old.level
        ruling = chart.rule(new.start, new.start, height > 0)
        # The end of a regression is its recovery, and no improvement of its own.
        gained = ruling.verdict is Verdict.IMPROVEMENT and 2 * overall * height > height**2
        if gained or (height > 0) == worse_is_up:
            rulings.append(ruling)
    middle = len(chart.values) // 2
    return min(
        rulings or [chart.rule(middle, middle, worse_is_up)],
        key=lambda ruling: (ruling.verdict.rank, -ruling.score),
    )
