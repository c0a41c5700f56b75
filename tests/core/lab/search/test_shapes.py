"""Histories that are not one lasting step."""

import random

import pytest
from msgspec.structs import replace

from perftriage.core.lab.search.findings import Found
from perftriage.core.lab.search.model import BudgetLeft, Problem
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.progress import view
from perftriage.core.lab.search.results import timed_out, unmeasurable
from perftriage.core.model.job import JobKind, Outcome, Run, Side
from tests.benchmarks.bisection_machines import Lab, gaussian, search

BACK = 1 / 1.3 - 1


def lab(last, steps, sd=0.01, seed=0, **more):
    return Lab(last, steps, gaussian(sd), random.Random(seed), **more)


def bisect(machine, runs=400, **more):
    return search(machine, Problem(JobKind.BISECT, machine.last, **more), runs=runs)


def blamed(conclusion):
    return [culprit.span[1] for culprit in conclusion.culprits]


def undone(conclusion):
    return [finding.span for finding in conclusion.having(Found.UNDONE)]


def ramp(first, last):
    return dict.fromkeys(range(first, last + 1), 1.33 ** (1 / (last - first + 1)) - 1)


@pytest.mark.parametrize("warms_up", [True, False])
def test_a_slow_first_launch_does_not_mislead(warms_up):
    machine = lab(99, {35: 1.28}, 0.02, cold=1.48, warms_up=warms_up)
    assert blamed(bisect(machine)) == [35]
    assert machine.runs <= 60


@pytest.mark.parametrize(
    "rewrites", [{11: 1.0}, dict.fromkeys(range(4, 16), 0.05)], ids=["a revert", "no clue"]
)
def test_a_step_that_was_undone_is_not_blamed(rewrites):
    conclusion = bisect(lab(15, {3: 0.3, 11: BACK, 14: 0.3}, rewrites={3: rewrites}))
    assert (blamed(conclusion), undone(conclusion)) == ([14], [(3, 11)])


def test_the_commits_of_an_undone_slowdown_are_not_marked_good():
    problem, samples = Problem(JobKind.BISECT, 15), []
    search(lab(15, {3: 0.3, 11: BACK, 14: 0.3}, rewrites={3: {11: 1.0}}), problem, samples)
    sides = view(problem, samples, decide(problem, samples)).sides
    assert (sides[2], sides[3], sides[11]) == (Side.GOOD, None, Side.GOOD)


def test_a_step_far_larger_than_the_whole_change_is_followed_to_its_end():
    conclusion = bisect(lab(38, {5: 1.0, 30: -0.5, 32: 0.15}))
    assert (blamed(conclusion), [at for at, _ in undone(conclusion)]) == ([32], [5])


def test_a_rewrite_that_left_the_step_costs_one_run_at_most():
    plain, rewritten = lab(15, {3: 0.3}), lab(15, {3: 0.3}, rewrites={3: {11: 1.0}})
    assert blamed(bisect(plain)) == blamed(bisect(rewritten)) == [3]
    assert 11 in rewritten.built and rewritten.runs <= plain.runs + 1


def test_no_budget_lets_an_undone_step_be_blamed():
    for runs in range(20, 64, 4):
        machine = lab(15, {3: 0.3, 11: BACK, 14: 0.3}, rewrites={3: {11: 1.0}})
        assert blamed(bisect(machine, runs)) in ([], [14])


@pytest.mark.parametrize(("last", "first", "final"), [(24, 1, 24), (100, 41, 60)])
def test_a_gradual_change_is_called_spread_out_early(last, first, final):
    machine = lab(last, ramp(first, final))
    conclusion = bisect(machine)
    assert (conclusion.outcome, conclusion.narrowed) == (Outcome.INCONCLUSIVE, None)
    assert conclusion.span_of(Found.SPREAD) == pytest.approx((first - 1, final), abs=4)
    assert machine.runs <= 80 and not conclusion.shortage


@pytest.mark.parametrize(
    ("steps", "rewrites", "spread"),
    [
        ({5: 0.3, 25: BACK} | ramp(26, 35), {5: {25: 1.0}}, (25, 35)),
        (ramp(1, 11) | {15: 0.5, 27: -1 / 3}, {}, (0, 11)),
    ],
    ids=["after", "before"],
)
def test_a_gradual_change_is_found_beside_an_undone_step(steps, rewrites, spread):
    machine = lab(39, steps, rewrites=rewrites)
    conclusion = bisect(machine)
    assert not blamed(conclusion) and conclusion.span_of(Found.SPREAD) == pytest.approx(
        spread, abs=2
    )
    assert machine.runs <= 100


@pytest.mark.parametrize("runs", [20, 26, 30, 60])
def test_a_step_far_larger_than_the_whole_change_is_not_the_narrowed_range(runs):
    good, bad = bisect(lab(31, {5: 1.0, 17: -0.5, 25: 0.2}), runs).narrowed or (0, 31)
    assert good < 25 <= bad


def test_a_step_within_a_gradual_change_is_still_blamed():
    conclusion = bisect(lab(24, ramp(1, 24) | {9: 0.3}))
    assert blamed(conclusion) == [9] and conclusion.span_of(Found.SPREAD)


@pytest.mark.parametrize("runs", [18, 22, 30, 40])
def test_a_narrowed_range_holds_most_of_the_change(runs):
    good, bad = bisect(lab(24, ramp(1, 24)), runs).narrowed or (0, 24)
    assert bad - good >= 16


def test_timeouts_are_traced_to_where_they_begin():
    conclusion = bisect(lab(11, {}, hangs_from=4))
    assert conclusion.outcome is Outcome.NARROWED
    assert conclusion.narrowed == conclusion.span_of(Found.TIMEOUTS) == (3, 4)


def test_timeouts_that_were_not_shown_to_last_name_a_range_up_to_the_bad_end():
    machine = lab(14, {}, hangs_from=12, hung=range(3, 10), rewrites={3: {10: 1.0}})
    conclusion = bisect(machine, budget=BudgetLeft(builds_left=6))
    assert (conclusion.span_of(Found.TIMEOUTS), conclusion.shortage) == ((2, 14), "builds")


def test_a_slowdown_before_the_timeouts_is_blamed_too():
    conclusion = bisect(lab(11, {2: 0.5}, hangs_from=7))
    assert (blamed(conclusion), conclusion.span_of(Found.TIMEOUTS)) == ([2], (6, 7))


def test_timeouts_without_the_builds_to_trace_them_name_a_wider_range():
    conclusion = bisect(lab(11, {}, hangs_from=4), budget=BudgetLeft(builds_left=3))
    assert (conclusion.span_of(Found.TIMEOUTS), conclusion.shortage) == ((0, 6), "builds")


def test_verify_confirms_a_commit_that_hangs():
    conclusion = search(lab(1, {}, hangs_from=1), Problem(JobKind.VERIFY, 1))
    assert (conclusion.outcome, conclusion.span_of(Found.TIMEOUTS)) == (Outcome.CONFIRMED, (0, 1))


@pytest.mark.parametrize(
    ("timeouts", "usual", "found"), [(2, 1, {"bad"}), (1, 1, set()), (2, 55, set())]
)
def test_timeouts_count_when_they_repeat_and_the_limit_is_ample(timeouts, usual, found):
    hung = Run(0, 1, "bad", seconds=60, problem="timed out", final=True, timed_out=True)
    runs = [Run(0, 0, "good", 1.0, seconds=usual), *[hung] * timeouts]
    assert timed_out(runs, unmeasurable([], runs), "good") == found


def test_a_limit_is_measured_until_the_change_is_on_one_side_of_it():
    verify = Problem(JobKind.VERIFY, 1)
    near, far, unlimited = (lab(1, {1: step}, 0.02) for step in (0.07, 0.3, 0.07))
    assert search(near, replace(verify, limit_percent=5)).findings[0].effect.low > 5
    search(far, replace(verify, limit_percent=5))
    search(unlimited, verify)
    assert near.runs > unlimited.runs >= far.runs
