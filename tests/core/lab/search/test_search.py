import random
from collections import Counter
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from perftriage.core.lab.search.findings import Found
from perftriage.core.lab.search.model import BudgetLeft, NextRound, Problem, Sample
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.progress import expected_cost, view
from perftriage.core.lab.search.results import to_result
from perftriage.core.model.job import JobCommits, JobKind, Outcome, Revision, Side
from tests.benchmarks.bisection_machines import Lab, disturbed, drifting, gaussian, search

BISECT = Problem(JobKind.BISECT, 38)
VERIFY = Problem(JobKind.VERIFY, 38)
QUIET = gaussian(0.02)


def lab(steps, noise=QUIET, last=38, seed=0, **more):
    return Lab(last, steps, noise, random.Random(seed), **more)


def blamed(conclusion):
    return [culprit.span[1] for culprit in conclusion.culprits]


def result_of(conclusion):
    line = JobCommits(tuple(Revision(str(at)) for at in range(conclusion.problem.last + 1)))
    return to_result(line, conclusion, {})


def view_of(problem, samples):
    return view(problem, samples, decide(problem, samples))


def search_values(value_at, problem=BISECT):
    samples = []
    while isinstance(answer := decide(problem, samples), NextRound):
        samples += [Sample(at, value_at(at), answer.number) for at in answer.positions]
        assert len(samples) < 1000
    return answer


@pytest.mark.parametrize("noise", [gaussian(0), QUIET], ids=["exact", "noisy"])
@pytest.mark.parametrize(("last", "at"), [(38, 1), (38, 17), (38, 38), (1, 1), (2, 1), (500, 333)])
def test_finds_a_step_anywhere(last, at, noise):
    conclusion = search(lab({at: 0.3}, noise, last), Problem(JobKind.BISECT, last))
    assert (conclusion.outcome, blamed(conclusion)) == (Outcome.CULPRIT, [at])
    assert conclusion.culprits[0].effect.percent == pytest.approx(30, abs=5)


@pytest.mark.parametrize(
    "conditions",
    [
        {"noise": gaussian(0.05)},
        {"noise": disturbed(0.03, 0.1, 0.2, 2.0)},
        {"noise": disturbed(0.02, 0.3, 0.12, 0.12)},
        {"noise": drifting(0.02, wander=0.01, trend=0.005)},
        {"round_sd": 0.1},
        {"round_sd": 0.5, "pooled": True},
    ],
    ids=["noise", "outliers", "two modes", "drift", "shifts", "pool"],
)
def test_hard_conditions_mislead_neither_way(conditions):
    for seed in range(4):
        assert blamed(search(lab({11: 0.15}, seed=seed, **conditions), BISECT)) == [11]
        assert search(lab({}, seed=seed, **conditions), BISECT).outcome is Outcome.NOT_REPRODUCED


def test_several_culprits_come_largest_first_with_their_shares():
    conclusion = search(lab({5: 0.3, 20: 0.4}, gaussian(0)), replace(BISECT, filed_percent=82))
    assert blamed(conclusion) == [20, 5]
    assert [culprit.share for culprit in conclusion.culprits] == pytest.approx([0.56, 0.44], 0.01)
    assert "together 100% of the filed change" in result_of(conclusion).summary


@pytest.mark.parametrize("noise", [gaussian(0), QUIET], ids=["exact", "noisy"])
def test_finds_equal_culprits(noise):
    assert sorted(blamed(search(lab({9: 0.25, 30: 0.25}, noise), BISECT))) == [9, 30]


@pytest.mark.parametrize("improvement", [3, 19, 21, 38])
def test_never_blames_an_improvement(improvement):
    assert blamed(search(lab({20: 0.6, improvement: -0.25}), BISECT)) == [20]


def test_a_range_that_improved_does_not_reproduce():
    conclusion = search(lab({20: -0.3}), BISECT)
    assert conclusion.outcome is Outcome.NOT_REPRODUCED
    assert result_of(conclusion).effect.high < 0
    assert "the later end is better" in result_of(conclusion).summary
    assert "if lower is better" in result_of(conclusion).summary


def test_higher_can_be_better():
    problem = replace(BISECT, higher_is_better=True, filed_percent=-30)
    (culprit,) = search(lab({20: -0.3}, gaussian(0)), problem).culprits
    assert culprit.span[1] == 20
    assert (culprit.effect.percent, culprit.share) == pytest.approx((-30, 1))
    assert search(lab({20: 0.3}), problem).outcome is Outcome.NOT_REPRODUCED


@pytest.mark.parametrize(
    ("before", "after", "percent"), [(0, 24, None), (-10, -5, 50), (1000, 1001, 0.1), (-1, 0, 100)]
)
def test_zero_negative_and_exact_values(before, after, percent):
    (culprit,) = search_values(lambda at: after if at >= 7 else before).culprits
    assert culprit.span[1] == 7
    assert (culprit.effect and culprit.effect.percent) == pytest.approx(percent)


def test_coarse_integers():
    rng = random.Random(0)
    assert blamed(search_values(lambda at: round(rng.gauss(3 + (at >= 7), 0.5)))) == [7]


@pytest.mark.parametrize("value", [0, 5])
def test_a_constant_does_not_reproduce(value):
    assert search_values(lambda at: value).outcome is Outcome.NOT_REPRODUCED


def test_not_reproduced_says_what_it_could_have_seen():
    result = result_of(search(lab({}), BISECT))
    assert 0 < result.detectable_percent < 5
    assert f"{result.detectable_percent:.1f}% would have shown" in result.summary


def test_a_sliver_of_the_filed_change_blames_nobody():
    conclusion = search(lab({9: 0.01}, gaussian(0)), replace(BISECT, filed_percent=50))
    assert conclusion.outcome is Outcome.NOT_REPRODUCED
    assert "only +1.0%" in result_of(conclusion).summary


def test_noise_that_could_hide_the_filed_change_is_inconclusive():
    conclusion = search(lab({}, gaussian(1.0)), replace(BISECT, filed_percent=3), runs=1000)
    assert (conclusion.outcome, conclusion.shortage) == (Outcome.INCONCLUSIVE, "")


@pytest.mark.parametrize("at", [10, 12, 14])
def test_the_first_commit_after_a_broken_stretch_is_not_blamed(at):
    conclusion = search(lab({at: 0.3}, broken=frozenset(range(10, 14))), BISECT)
    assert (conclusion.outcome, conclusion.narrowed) == (Outcome.NARROWED, (9, 14))
    assert not conclusion.culprits


@pytest.mark.parametrize("broken", [range(5, 19), range(21, 30), [0, 1, 38]])
def test_broken_commits_elsewhere_do_not_matter(broken):
    assert blamed(search(lab({20: 0.3}, broken=frozenset(broken)), BISECT)) == [20]


def test_a_change_that_may_hide_in_a_broken_end_is_not_called_absent():
    conclusion = search(lab({1: 0.3}, broken=frozenset({0})), BISECT)
    assert conclusion.outcome is Outcome.INCONCLUSIVE


def test_no_data_is_a_failure():
    assert search(lab({}, broken=frozenset(range(39))), BISECT).outcome is Outcome.FAILED
    assert search(lab({}, broken=frozenset({38})), VERIFY).outcome is Outcome.FAILED


def test_verify_measures_only_the_ends():
    machine = lab({20: 0.3})
    conclusion = search(machine, replace(VERIFY, filed_percent=30))
    assert (conclusion.outcome, machine.built) == (Outcome.CONFIRMED, {0, 38})
    assert result_of(conclusion).effect.low < 30 < result_of(conclusion).effect.high
    assert conclusion.findings[0].share == pytest.approx(1, abs=0.15)


def test_verify_clears_a_suspect():
    conclusion = search(lab({}, last=1), Problem(JobKind.VERIFY, 1))
    assert (conclusion.outcome, conclusion.span_of(Found.CLEARED)) == (
        Outcome.NOT_REPRODUCED,
        (0, 1),
    )


@pytest.mark.parametrize("guess", [{"prior": {30: 9.0}}, {"hint": (28, 31)}])
def test_a_right_guess_saves_builds_and_a_wrong_one_does_not_mislead(guess):
    plain, guided = lab({30: 0.3}), lab({30: 0.3})
    assert blamed(search(plain, BISECT)) == blamed(search(guided, replace(BISECT, **guess))) == [30]
    assert len(guided.built) < len(plain.built)
    assert blamed(search(lab({4: 0.3}), replace(BISECT, **guess))) == [4]


def test_prefers_a_commit_that_is_already_built():
    samples = []
    search(lab({30: 0.3}), replace(BISECT, cheap=frozenset({14})), samples)
    assert next(sample.position for sample in samples if sample.round == 1) == 14


def test_a_spent_budget_can_be_extended():
    machine, samples = lab({20: 0.3}), []
    early = search(machine, BISECT, samples, runs=5)
    assert (early.outcome, early.shortage) == (Outcome.INCONCLUSIVE, "runs")
    later = search(machine, BISECT, samples, runs=19)
    assert (later.outcome, later.culprits, len(samples)) == (Outcome.NARROWED, [], 19)
    assert later.narrowed[0] < 20 <= later.narrowed[1]
    assert blamed(search(machine, BISECT, samples)) == [20]


def test_budgets_of_builds_and_time():
    machine = lab({20: 0.3})
    conclusion = search(machine, replace(BISECT, budget=BudgetLeft(builds_left=4)))
    assert (conclusion.outcome, len(machine.built)) == (Outcome.NARROWED, 4)
    late = decide(replace(BISECT, budget=BudgetLeft(out_of_time=True)), [])
    assert "time" in result_of(late).summary


def test_carries_on_from_any_point_at_which_it_was_cut_short():
    samples = []
    search(lab({20: 0.3}), BISECT, samples)
    for kept in range(len(samples)):
        assert blamed(search(lab({20: 0.3}, seed=kept), BISECT, samples[:kept])) == [20]


def test_slow_rounds_are_large_interleaved_and_anchored():
    samples = []
    search(lab({20: 0.3}, round_sd=0.3, pooled=True), replace(BISECT, min_round=12), samples)
    for number in {sample.round for sample in samples}:
        positions = [sample.position for sample in samples if sample.round == number]
        counts = Counter(positions)
        assert len(positions) >= 12
        assert len(counts) >= 2
        assert set(positions[: len(counts)]) == set(counts)


def test_the_view_follows_the_search():
    samples = []
    start = view_of(BISECT, samples)
    assert start.probabilities == pytest.approx([0] + [1 / 38] * 38)
    assert start.runs_left == expected_cost(BISECT).runs
    search(lab({20: 0.3}), BISECT, samples)
    middle, end = view_of(BISECT, samples[:11]), view_of(BISECT, samples)
    assert sum(middle.probabilities) == pytest.approx(1)
    assert 0 < middle.runs_left < start.runs_left
    assert end.probabilities[20] == pytest.approx(1)
    assert (end.sides[19], end.sides[20], end.runs_left) == (Side.GOOD, Side.CULPRIT, 0)


def test_the_expected_cost_is_near_the_real_one():
    machines = [lab({4 * seed + 3: 0.1}, gaussian(0.03), seed=seed) for seed in range(9)]
    for machine in machines:
        search(machine, BISECT)
    cost = expected_cost(BISECT)
    assert cost.builds == pytest.approx(median(len(one.built) for one in machines), abs=2)
    assert cost.runs == pytest.approx(median(one.runs for one in machines), rel=0.25)
    assert expected_cost(replace(BISECT, cheap=frozenset(range(39)))).builds == 0
    assert expected_cost(VERIFY).builds == 2


@settings(max_examples=40)
@given(
    levels=st.lists(st.integers(-2, 6) | st.sampled_from([1e-9, 1e12]), min_size=2, max_size=9),
    broken=st.frozensets(st.integers(0, 8), max_size=3),
    higher_is_better=st.booleans(),
)
def test_whatever_the_shape_only_a_commit_worse_than_its_parent_is_blamed(
    levels, broken, higher_is_better
):
    problem = Problem(JobKind.BISECT, len(levels) - 1, higher_is_better, unmeasurable=broken)
    for at in blamed(search_values(levels.__getitem__, problem)):
        assert levels[at] < levels[at - 1] if higher_is_better else levels[at] > levels[at - 1]
        assert not {at - 1, at} & broken


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(-1, 3), st.integers(1, 6)),
        max_size=8,
    ),
    st.frozensets(st.integers(0, 3), max_size=1),
    st.booleans(),
)
def test_any_journal_gets_an_answer_and_a_view(rounds, broken, out_of_time):
    samples = [
        Sample(at, 1 + rise * (at == max(one, other)), number)
        for number, (one, other, rise, pairs) in enumerate(rounds)
        for at in (one, other) * pairs
    ]
    problem = Problem(
        JobKind.BISECT, 3, unmeasurable=broken, budget=BudgetLeft(out_of_time=out_of_time)
    )
    answer = decide(problem, samples)
    assert (
        broken.isdisjoint(answer.positions)
        if isinstance(answer, NextRound)
        else result_of(answer).summary
    )
    assert all(0 <= chance <= 1.001 for chance in view_of(problem, samples).probabilities)
