"""What remains of a filed change, and whether that is too small to pursue."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from perftriage.core.analysis.changepoints.chance import LATER_RUNS
from perftriage.core.analysis.changepoints.levels import BASELINE_RUNS, ENOUGH_RUNS, effect, median
from perftriage.core.analysis.changepoints.newest_point import stands_out
from perftriage.core.analysis.evidence import reproduction
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.evidence import Evidence, Level
from perftriage.core.model.judgement import (
    MAY_BE_WORSE,
    Judgement,
    Remainder,
    Shape,
    Verdict,
)

FEWEST_POINTS = 6  # at one level, besides the two that raised the alert
_FEWEST_BEFORE = 8
# The share of the 95% margin that must fit. Waiting narrows a young level's interval, so it needs
# all of it. Waiting adds nothing to a full window, so odds of three to one do there.
_YOUNG_MARGIN, _FULL_MARGIN = 1.0, 0.34
_NEWEST = 3
_STRAGGLERS = 1 / 3  # of an issue's tests, at most


def remainder(
    values: Sequence[float], judgement: Judgement, higher_is_better: bool
) -> Remainder | None:
    """Today's level against the one before. None until it has held, and on a slope."""
    filed = judgement.filed_index
    if filed is None or judgement.shape is Shape.DRIFT:
        return None
    change = min(filed, judgement.step_index or filed)
    before = values[max(change - BASELINE_RUNS, 0) : change]
    # The points that raised the alert were picked for being bad.
    since = max([filed + 2, *(segment.start for segment in judgement.segments)])
    now = values[since:][-LATER_RUNS:]
    if len(now) < FEWEST_POINTS or len(before) < _FEWEST_BEFORE or min(before) <= 0:
        return None
    if (size := effect(before, now)) is None:
        return None
    sign = -1 if higher_is_better else 1
    age = (len(now) - FEWEST_POINTS) / (LATER_RUNS - FEWEST_POINTS)
    margin = (size.high - size.percent) * (_YOUNG_MARGIN + age * (_FULL_MARGIN - _YOUNG_MARGIN))
    latest = sign * (median(now[-ENOUGH_RUNS:]) / median(before) - 1) * 100
    readings = [sign * size.percent + margin, latest - margin]
    if judgement.shape is Shape.BIMODAL:  # a median can miss a change in the mix
        readings.append(sign * (fmean(now) / fmean(before) - 1) * 100)
    usual = [sign * value for value in (*before, *now[:-_NEWEST])]
    return Remainder(
        size,
        len(now),
        at_least=sign * size.percent - margin,
        at_most=max(readings),
        may_be_rising=stands_out(sign * now[-1], usual),
    )


def with_too_small(tests: Sequence[TestAssessment], smallest: float) -> list[TestAssessment]:
    """Marks the tests that have settled under `smallest` percent, and those surely over it."""
    settled = {test.filed.id: left for test in tests if (left := _settled(test, smallest))}
    small = {test_id for test_id, left in settled.items() if left.at_most < smallest}
    rest = [test for test in tests if not (test.verdict.closable or test.filed.id in small)]
    # Among many intervals, a few reach over the line by chance.
    if len(rest) <= _STRAGGLERS * len(tests) and all(
        (left := settled.get(test.filed.id)) and (left.at_least + left.at_most) / 2 < smallest
        for test in rest
    ):
        small = set(settled)
    return [_marked(test, test.filed.id in small, smallest) for test in tests]


def _marked(test: TestAssessment, is_small: bool, smallest: float) -> TestAssessment:
    if test.verdict.closable:
        return test
    return replace(
        test, too_small=is_small, surely_large=not is_small and _is_large(test, smallest)
    )


def _is_large(test: TestAssessment, smallest: float) -> bool:
    left = test.judgement.remains
    if left and left.at_least >= smallest:
        return True
    return test.verdict is Verdict.REGRESSION and _is_large_in_lab(test, smallest)


def _settled(test: TestAssessment, smallest: float) -> Remainder | None:
    """What remains, if nothing but its size is in question."""
    left = test.judgement.remains
    if not (smallest and left and test.verdict in MAY_BE_WORSE):
        return None
    if left.may_be_rising or test.judgement.held or test.history_unread:
        return None
    if test.override or test.firm_culprits or _is_large_in_lab(test, smallest):
        return None
    is_a_gain = test.filed.is_improvement and abs(left.size.percent) >= smallest
    is_too_noisy = left.at_most >= 2 * smallest
    return None if is_a_gain or is_too_noisy else left


def _is_large_in_lab(test: TestAssessment, smallest: float) -> bool:
    """A change that the lab saw counts as large unless it was sized, and is under the line."""
    seen = reproduction(test.evidence)
    if (seen or test.seen_in_lab) and not (seen and seen.effect):
        return True
    return any(_shows(record, test, smallest, record is seen) for record in test.evidence)


def _shows(record: Evidence, test: TestAssessment, smallest: float, is_sure: bool) -> bool:
    if record.level is not Level.MEASURED or (size := record.effect) is None:
        return False
    if is_sure:
        return abs(size.percent) >= smallest
    return (-size.high if test.filed.higher_is_better else size.low) >= smallest
