"""A test's history on another configuration, judged at the commits where it changed here."""

from bisect import bisect_left, bisect_right

from msgspec.structs import replace

from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS, median
from perftriage.core.analysis.filed_point import runs_of, usable_runs
from perftriage.core.analysis.judge import judge_test
from perftriage.core.analysis.spark import spark
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.filing import CommitRange, Config
from perftriage.core.model.judgement import CaveatKind, Verdict
from perftriage.core.model.series import Series
from perftriage.core.units import Quantity


def judge_elsewhere(
    test: TestAssessment, config: Config, history: Series, risk: float
) -> tuple[TestAssessment, Series] | None:
    """With the points in the order that was judged. None if they do not span the range."""
    series, _ = usable_runs(history, test.range)
    if (ends := _ends(test, series)) is None:
        return None
    before, after = ends
    # Places stand in for commits, which a history may lack or repeat.
    places = tuple(f"{place:07}" for place in range(len(series.values)))
    span = CommitRange(places[before], places[after])
    level = median(series.values[: before + 1][-BASELINE_RUNS:])
    rise = (abs(level) or 1.0) * abs(test.filed.change_percent or 100.0) / 100
    fell = test.filed.compare.value < test.filed.baseline.value
    asked = replace(
        test.filed,
        config=config,
        range=span,
        baseline=Quantity(level, series.unit),
        compare=Quantity(level - rise if fell else level + rise, series.unit),
    )
    judgement = replace(judge_test(asked, replace(series, commits=places), span, risk), range=None)
    seen = replace(asked, range=None, compare=Quantity(series.values[after], series.unit))
    line = spark(series.values, judgement.filed_index)
    return TestAssessment(seen, judgement, judgement.verdict, "", spark=line), series


def steps_alike(here: TestAssessment, there: TestAssessment) -> bool:
    """Whether a step lasts there too: the same way, at these commits, and half as large or more."""
    lasting = Verdict.IMPROVEMENT if here.filed.is_improvement else Verdict.REGRESSION
    is_apart = any(one.kind is CaveatKind.OUTSIDE_FILED_RANGE for one in there.judgement.caveats)
    # A sibling may have been filed late, for a step that lies at these very commits.
    if is_apart and (mine := here.judgement.span) and (theirs := there.judgement.span):
        is_apart = not (mine[0] < theirs[1] and theirs[0] < mine[1])
    is_as_large = abs(there.change_percent or 0) >= abs(here.change_percent or 0) / 2
    return there.verdict is lasting and is_as_large and not is_apart


def _ends(test: TestAssessment, series: Series) -> tuple[int, int] | None:
    """The last point before the range, and the first that has all of it.

    Each configuration runs its own commits, so an end that it lacks is found by its date.
    """
    good = runs_of(series, test.range.baseline) if test.range else []
    bad = runs_of(series, test.range.compare) if test.range else []
    if (span := test.judgement.span) and series.dates:
        good = good or [bisect_right(series.dates, span[0]) - 1]
        bad = bad or [bisect_left(series.dates, span[1])]
    return (
        (good[-1], bad[0]) if good and bad and 0 <= good[-1] < bad[0] < len(series.values) else None
    )
