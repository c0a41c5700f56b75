"""A filed test against its history."""

import math
from collections.abc import Sequence
from itertools import pairwise

from msgspec import structs

from perftriage.core.analysis import caveats, filed_point
from perftriage.core.analysis.changepoints.levels import effect, median
from perftriage.core.analysis.changepoints.patterns import Pattern, PatternMatch
from perftriage.core.analysis.changepoints.segments import fit_segments, plausible_places
from perftriage.core.analysis.changepoints.verdict import FittedSeries
from perftriage.core.analysis.extent import extent
from perftriage.core.analysis.filed_point import FiledPoint
from perftriage.core.analysis.pace import pace_of
from perftriage.core.analysis.reasons import ReasonWriter, would_settle
from perftriage.core.analysis.remainder import remainder
from perftriage.core.model.filing import CommitRange, FiledTest
from perftriage.core.model.judgement import (
    EVEN_CHANCE,
    RISK,
    Caveat,
    CaveatKind,
    ClassicFigures,
    Judgement,
    Segment,
    Shape,
    Verdict,
)
from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.units import format_value

_LATE_FILING_RUNS = 40
_BEYOND_POINTS = (Pattern.FEW_BEFORE, Pattern.DRIFT, Pattern.CREEP, Pattern.LATER_STEP)
_MEASURE = "or measuring the two ends of the range."
_FLOOR_PERCENT = ClassicFigures().threshold_percent


def judge_test(
    test: FiledTest, history: History, picked: CommitRange | None = None, risk: float = RISK
) -> Judgement:
    """Judges a test by its history. It is closable when its chance is under `risk`.

    `picked` is a range that a triager chose in place of the filed one.
    """
    if isinstance(history, NoHistory):
        remedy = "The next sync" if history.transient else "A history for this test"
        reason = f"There is no history to judge by: {history.reason.rstrip('.')}."
        return _abstain(reason, f"{remedy}, {_MEASURE}")
    series, origins = filed_point.usable_runs(history, picked or test.range)
    if not series.values:
        return _abstain("The history has no points.", f"A history for this test, {_MEASURE}")
    as_filed = filed_point.locate(series, test)
    if mismatch := _unit_mismatch(series, test, as_filed):
        settle = f"Checking the units of the report and of the history, {_MEASURE}"
        return _abstain(mismatch.text, settle, mismatch)
    place = filed_point.locate_range(series, picked, test) if picked else as_filed
    if place is None:
        return _unplaced(series, test, picked)
    judgement = _judge(series, test, place, picked is None, risk)
    if judgement.verdict.closable and not picked and filed_point.is_foreign(series, test):
        reason = "The filed values are nothing like this history, which may be another counter's."
        judgement = structs.replace(
            judgement,
            verdict=Verdict.UNCLEAR,
            reason=reason,
            score=EVEN_CHANCE,
            chance=EVEN_CHANCE,
            pace=None,
            would_settle=f"The history that the report was made from, {_MEASURE}",
        )
    elif not (judgement.verdict.closable or filed_point.is_foreign(series, test)):
        higher_is_better = test.higher_is_better or series.higher_is_better
        left = remainder(series.values, judgement, higher_is_better)
        judgement = structs.replace(judgement, remains=left)
    return judgement if series is history else _reindexed(judgement, origins, len(history.values))


def _judge(
    series: Series, test: FiledTest, place: FiledPoint, as_filed: bool, risk: float
) -> Judgement:
    values, filed = series.values, place.filed
    chart = FittedSeries(values, test.higher_is_better or series.higher_is_better, risk)
    change = test.compare.value - test.baseline.value
    first = place.first
    if as_filed:
        first = _late_filing(fit_segments(values, chart.steps()), test, first) or first
    ruling = chart.rule(first, filed, change > 0 if change else not chart.higher_is_better)
    ruling = chart.held_for_newest(ruling, filed)
    finding = ruling.finding
    before, back = values[finding.before], finding.recovery if ruling.verdict.closable else None
    judgement = Judgement(
        ruling.verdict,
        finding.case.shape,
        str(ReasonWriter(series, ruling, place.baseline, filed)),
        score=ruling.score,
        chance=ruling.chance,
        size=effect(before, values[finding.after]) if before else None,
        would_settle=would_settle(ruling, len(values) - filed),
        scatter=ruling.scatter,
        held=ruling.held,
        pace=None
        if ruling.verdict.closable or finding.case in _BEYOND_POINTS
        else pace_of(series, filed),
        classic=classic_figures(values[:filed], test.compare.value if as_filed else values[filed]),
        segments=tuple(fit_segments(values, chart.steps(finding))),
        baseline_index=place.baseline,
        filed_index=filed,
        step_index=finding.step,
        later_points=len(values) - filed,
        recovered_at=series.dates[back] if back and series.dates else None,
        recovered_commit=series.commits[back] if back and series.commits else "",
    )
    if finding.case is Pattern.CREEP and as_filed and test.range:
        # A slope has no two levels to fit, so any other size would only contradict the filed one.
        reason = f"It crept from {test.baseline} to {test.compare}, with no single step to blame."
        judgement = structs.replace(judgement, size=None, reason=reason)
    judgement = structs.replace(judgement, extent=extent(series, judgement))
    return _with_range(judgement, series, chart, finding, place)


def _late_filing(segments: Sequence[Segment], test: FiledTest, first: int) -> int | None:
    """A step well before the filed range whose two levels are the filed values."""
    slack = abs(test.compare.value - test.baseline.value) / 4
    for old, new in pairwise(segments):
        current = first - _LATE_FILING_RUNS <= new.start < first < new.stop
        misses = abs(old.level - test.baseline.value), abs(new.level - test.compare.value)
        if current and max(misses) < slack:
            return new.start
    return None


def _with_range(
    judgement: Judgement,
    series: Series,
    chart: FittedSeries,
    finding: PatternMatch,
    place: FiledPoint,
) -> Judgement:
    """Adds where the change lies, and the caveats about that place."""
    places = range(place.first, place.filed + 1)
    notes: list[Caveat] = []
    own_step = finding.case.shape is Shape.STEP and finding.case is not Pattern.LATER_STEP
    if finding.step is not None and finding.case.shape is Shape.STEP:
        found = range(finding.step, finding.step + 1)
        if finding.before.stop == finding.step:
            found = plausible_places(chart.values, finding.before, finding.after)
        notes += caveats.outside_range(series, finding.step, found, places)
        if own_step:
            places = found
            notes += caveats.seen_before(series, judgement.segments, finding.step)
    good, bad = caveats.last_good(series, places[0]), places[-1]
    if good is None:
        return structs.replace(judgement, caveats=tuple(notes))
    return structs.replace(
        judgement,
        range=caveats.range_between(series, good, bad) if own_step else None,
        span=(series.dates[good], series.dates[bad]) if series.dates else None,
        caveats=(*notes, *caveats.changed_conditions(series, good, bad)),
    )


def _unit_mismatch(series: Series, test: FiledTest, place: FiledPoint | None) -> Caveat | None:
    units = {test.baseline.unit, test.compare.unit, series.unit} - {None}
    if len(units) > 1:
        problem = "they are not in one unit"
    elif power := filed_point.thousandfold(series, test, place):
        problem = f"they differ by a factor of about {1000 ** abs(power):,}, so a unit is wrong"
    else:
        return None
    seen = format_value(series.values[place.filed] if place else median(series.values), series.unit)
    text = f"The report has {test.compare} where the history has {seen}: {problem}."
    return Caveat(CaveatKind.UNIT_MISMATCH, text)


def _unplaced(series: Series, test: FiledTest, picked: CommitRange | None) -> Judgement:
    commits = picked or test.range
    if commits and filed_point.runs_of(series, commits.baseline):
        return _abstain("The history ends before the filed point.", f"A newer history, {_MEASURE}")
    what = "picked commits" if picked else "filed commits and values"
    return _abstain(
        f"The {what} are not in the history, so there is no point to judge.",
        f"Picking the baseline and compare points on the chart, {_MEASURE}",
    )


def _abstain(reason: str, settle: str, *notes: Caveat) -> Judgement:
    return Judgement(
        Verdict.UNCLEAR,
        Shape.TOO_FEW_POINTS,
        reason,
        score=EVEN_CHANCE,
        would_settle=settle,
        caveats=notes,
    )


def _reindexed(judgement: Judgement, origins: list[int], length: int) -> Judgement:
    """Points the indices at the history as it was given. Shuffled runs have no stretches."""

    def origin(index: int | None) -> int | None:
        return None if index is None else origins[index]

    edges = [0, *origins[1:], length]
    segments = (Segment(edges[s.start], edges[s.stop], s.level) for s in judgement.segments)
    return structs.replace(
        judgement,
        segments=tuple(segments) if origins == sorted(origins) else (),
        baseline_index=origin(judgement.baseline_index),
        filed_index=origin(judgement.filed_index),
        step_index=origin(judgement.step_index),
    )


def classic_figures(prior: Sequence[float], compare: float) -> ClassicFigures:
    """The earlier agent's rule: one point against the mean and deviation of all prior runs."""
    count = len(prior)
    if count < 2:
        return ClassicFigures(mean=prior[0] if prior else None, count=count)
    mean = sum(prior) / count if min(prior) < max(prior) else prior[0]
    deviation = math.hypot(*[value - mean for value in prior]) / math.sqrt(count - 1)
    z = (compare - mean) / deviation if deviation else None
    threshold = max(_FLOOR_PERCENT, deviation / abs(mean) * 200 if mean else 0)
    if not math.isfinite(deviation + threshold + (z or 0)):
        return ClassicFigures(count=count)
    return ClassicFigures(mean, deviation, count, z, threshold)
