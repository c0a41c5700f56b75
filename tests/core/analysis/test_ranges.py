"""Finding the filed point, correcting its range, and the caveats."""

import math
import random

import pytest
from msgspec import structs

from perftriage.core.analysis.judge import judge_test
from perftriage.core.clock import DAY
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import CaveatKind, Verdict
from tests.support.charts import FILED, commit, filed, history, judged, runs, spike, step

STEP = history(runs(step))


def between(first, last):
    return CommitRange(commit(first), commit(last))


def kinds(judgement):
    return [caveat.kind for caveat in judgement.caveats]


def reordered(series, order):
    columns = {
        name: tuple(getattr(series, name)[index] for index in order)
        for name in ("values", "dates", "commits")
    }
    return structs.replace(series, **columns)


def test_a_wide_range_is_narrowed():
    judgement = judge_test(filed(first=FILED - 15, last=FILED + 3), STEP)
    assert (judgement.baseline_index, judgement.step_index) == (FILED - 15, FILED)
    assert judgement.range == between(FILED - 1, FILED)
    assert judgement.span == STEP.dates[FILED - 1 : FILED + 1]
    assert judgement.caveats == ()


@pytest.mark.parametrize(("offset", "side"), [(5, "after"), (-5, "before"), (-25, "before")])
def test_a_step_outside_the_filed_range_corrects_it(offset, side):
    judgement = judged(lambda at: step(at - offset))
    assert judgement.verdict is Verdict.REGRESSION
    assert judgement.range == between(FILED + offset - 1, FILED + offset)
    assert kinds(judgement) == [CaveatKind.OUTSIDE_FILED_RANGE]
    assert f"{abs(offset)} points {side}" in judgement.caveats[0].text


def test_a_run_that_fits_both_levels_stays_in_the_range():
    values = runs(step, noise=3)
    values[FILED - 1] = 110
    assert judge_test(filed(), history(values)).range == between(FILED - 2, FILED)


def test_an_unrelated_later_step_is_named_but_not_blamed():
    judgement = judged(lambda at: spike(at) + 10 * (at >= 30), later=50)
    assert (judgement.range, judgement.step_index) == (None, FILED + 30)
    assert kinds(judgement) == [CaveatKind.OUTSIDE_FILED_RANGE]


@pytest.mark.parametrize("reverted_for", [3, 15])
def test_a_reapplied_change_was_seen_before(reverted_for):
    judgement = judged(lambda at: 120 if -25 <= at < -reverted_for else step(at))
    assert judgement.verdict is Verdict.REGRESSION
    assert judgement.range == between(FILED - 1, FILED)
    assert kinds(judgement) == [CaveatKind.SEEN_BEFORE]
    assert commit(FILED - 25)[:7] in judgement.caveats[0].text


def test_a_change_reapplied_after_the_filing_has_not_recovered():
    judgement = judged(lambda at: 100 if 8 <= at < 20 else step(at), later=40)
    assert (judgement.verdict, judgement.step_index) == (Verdict.REGRESSION, FILED + 20)


@pytest.mark.parametrize("changed_at", [FILED, FILED - 4])
def test_other_changes_count_only_at_the_step(changed_at):
    later = [index >= changed_at for index in range(len(STEP.values))]
    series = structs.replace(
        STEP,
        harness_commits=tuple(commit(1000 + flag) for flag in later),
        machines=tuple("new" if flag else "old" for flag in later),
        dates=tuple(date + 9 * DAY * flag for date, flag in zip(STEP.dates, later, strict=True)),
    )
    judgement = judge_test(filed(), series)
    expected = [CaveatKind.HARNESS_CHANGED, CaveatKind.MACHINE_CHANGED, CaveatKind.DATA_GAP]
    assert kinds(judgement) == (expected if changed_at == FILED else [])
    assert all(caveat.range == between(1000, 1001) for caveat in judgement.caveats[:1])


def test_weekly_runs_are_not_gaps():
    weekly = structs.replace(STEP, dates=tuple(7 * DAY * i for i in range(len(STEP.values))))
    assert judge_test(filed(), weekly).caveats == ()


@pytest.mark.parametrize(
    "commits",
    [
        CommitRange(commit(FILED - 1)[:7], commit(FILED)[:7]),
        CommitRange(commit(FILED - 1), commit(999)),
        CommitRange(commit(999), commit(FILED)),
        CommitRange(commit(998), commit(999)),
        None,
    ],
    ids=["shortened", "baseline only", "compare only", "by values", "no range"],
)
def test_the_filed_point_is_found(commits):
    test = filed(*STEP.values[FILED - 1 : FILED + 1], range=commits)
    judgement = judge_test(test, STEP)
    assert (judgement.verdict, judgement.filed_index) == (Verdict.REGRESSION, FILED)


def test_a_point_that_cannot_be_found_is_not_guessed():
    flat = history(runs(lambda at: 100))
    judgement = judge_test(filed(range=between(998, 999)), flat)
    assert (judgement.verdict, judgement.filed_index) == (Verdict.UNCLEAR, None)
    assert "ends before" in judge_test(filed(), history(flat.values[:FILED])).reason


def test_a_history_unlike_the_filed_values_closes_nothing():
    assert judged(spike, filed(700, 840)).verdict is Verdict.UNCLEAR


def test_a_rerun_commit_is_never_both_ends_of_the_range():
    commits = list(STEP.commits)
    commits[FILED - 1] = commit(FILED)
    judgement = judge_test(filed(first=FILED - 2), structs.replace(STEP, commits=tuple(commits)))
    assert (judgement.filed_index, judgement.range) == (FILED, between(FILED - 2, FILED))


def test_copies_of_a_run_are_not_later_runs():
    young = history(runs(spike, later=2))
    copied = reordered(young, [*range(FILED + 2), *[FILED + 1] * 15])
    judgement = judge_test(filed(), copied)
    assert (judgement.verdict, judgement.later_points) == (Verdict.UNCLEAR, 2)


def test_missing_values_keep_the_indices():
    values = [math.nan if index % 7 == 0 else v for index, v in enumerate(STEP.values)]
    judgement = judge_test(filed(), history(values))
    assert judgement.step_index == FILED
    assert [(s.start, s.stop) for s in judgement.segments] == [(0, FILED), (FILED, len(values))]


def test_unsorted_dates_are_sorted():
    order = random.Random(0).sample(range(len(STEP.values)), len(STEP.values))
    judgement = judge_test(filed(), reordered(STEP, order))
    assert judgement.reason == judge_test(filed(), STEP).reason
    assert order[judgement.filed_index] == FILED


def test_commit_order_outranks_the_dates_of_runs():
    backfilled = structs.replace(STEP, dates=STEP.dates[::-1])
    assert judge_test(filed(), backfilled).range == between(FILED - 1, FILED)


def test_a_picked_range_replaces_the_filed_one():
    series = history(runs(lambda at: spike(at) + 10 * (at >= 30), later=50))
    picked = between(FILED + 29, FILED + 30)
    judgement = judge_test(filed(), series, picked)
    assert (judgement.verdict, judgement.range) == (Verdict.REGRESSION, picked)
    assert (judgement.filed_index, judgement.caveats) == (FILED + 30, ())
    assert judge_test(filed(), series, between(998, 999)).verdict is Verdict.UNCLEAR
