"""A culprit separates the builds before it from the builds from it on, and is what was filed."""

import random

import pytest
from msgspec.structs import replace

from perftriage.core.lab.search.findings import Found
from perftriage.core.lab.search.merges import with_branch
from perftriage.core.lab.search.model import Problem
from perftriage.core.model.job import Culprit, JobKind, Outcome, Result
from perftriage.core.model.judgement import Effect
from tests.benchmarks.bisection_machines import Lab, beyond, gaussian, search
from tests.core.lab.search.test_search import blamed, result_of

BISECT = Problem(JobKind.BISECT, 15, outside=beyond(15))
VERIFY = Problem(JobKind.VERIFY, 1, outside=beyond(1))


def lab(steps, last=15, seed=0, sd=0.01, **more):
    return Lab(last, steps, gaussian(sd), random.Random(seed), **more)


def odd_builds(factors):
    """As steps, which the next commit takes back."""
    return {at: factors.get(at, 1) / factors.get(at - 1, 1) - 1 for at in range(-4, 21)}


@pytest.mark.parametrize("seed", range(3))
def test_a_large_step_is_blamed_among_offsets(seed):
    assert blamed(search(lab({6: 0.4}, seed=seed, offsets=gaussian(0.03)), BISECT)) == [6]


def test_a_step_that_is_like_the_offsets_gets_a_range_that_holds_it():
    results = [
        result_of(search(lab({6: 0.12}, seed=seed, offsets=gaussian(0.03)), BISECT))
        for seed in range(5)
    ]
    assert {one.sha for result in results for one in result.culprits} <= {"6"}
    narrowed = [result for result in results if result.range]
    assert all(int(one.range.baseline) < 6 <= int(one.range.compare) for one in narrowed)
    assert any("could not be told apart" in result.summary for result in narrowed)


def test_ends_that_differ_by_their_offsets_blame_nobody():
    rng = random.Random(1)
    factors = {at: rng.gauss(1, 0.03) for at in range(-4, 20)} | {0: 0.96, 15: 1.05}
    result = result_of(search(lab(odd_builds(factors)), BISECT))
    assert (result.outcome, result.range) == (Outcome.INCONCLUSIVE, None)
    assert "No step could be told" in result.summary


def test_a_step_at_an_end_is_checked_beyond_it():
    machine = lab({15: 0.08})
    assert blamed(search(machine, BISECT)) == [15] and 16 in machine.built
    assert not blamed(search(lab(odd_builds({15: 1.08})), BISECT))


@pytest.mark.parametrize("odd", [{1: 1.08}, {0: 0.92}], ids=["the commit", "its parent"])
def test_verify_does_not_blame_one_odd_build(odd):
    result = result_of(search(lab(odd_builds(odd), last=1), VERIFY))
    assert (result.outcome, result.culprits) == (Outcome.CONFIRMED, ())
    assert [one.sha for one in result.suspects] == ["1"]
    assert "how much builds differ anyway" in result.remarks[0]


def test_verify_of_a_large_step_is_cheap():
    machine = lab({1: 0.25}, last=1, warms_up=True)
    assert blamed(search(machine, replace(VERIFY, filed_percent=25, scatter_percent=1))) == [1]
    assert machine.runs <= 20


@pytest.mark.parametrize(("scatter", "culprits"), [(1, [1]), (10, [])])
def test_without_neighbours_the_history_says_how_builds_differ(scatter, culprits):
    problem = replace(VERIFY, outside=(), filed_percent=25, scatter_percent=scatter)
    assert blamed(search(lab({1: 0.25}, last=1), problem)) == culprits


@pytest.mark.parametrize(("added", "repaired", "lasting"), [(1, 12, 14), (3, 9, 11), (4, 5, 7)])
def test_a_repair_that_left_no_trace_is_found(added, repaired, lasting):
    machine = lab({added: 0.3, repaired: 1 / 1.3 - 1, lasting: 0.3})
    assert blamed(search(machine, replace(BISECT, filed_percent=30))) == [lasting]


@pytest.mark.parametrize("cheap", [{"builds_are_quick": True}, {"cheap": frozenset(range(16))}])
@pytest.mark.parametrize(("added", "repaired"), [(2, 5), (6, 12), (11, 14)])
def test_a_repair_that_lasted_one_commit_is_found_if_builds_are_cheap(added, repaired, cheap):
    machine = lab({added: 0.3, repaired: 1 / 1.3 - 1, repaired + 1: 0.3})
    assert blamed(search(machine, replace(BISECT, filed_percent=30, **cheap))) == [repaired + 1]


@pytest.mark.parametrize(("lasting", "culprits"), [(None, []), (15, [6])])
def test_a_step_under_half_of_the_lasting_change_is_a_suspect(lasting, culprits):
    conclusion = search(lab({6: 0.15}), replace(BISECT, filed_percent=60, step_percent=lasting))
    result = result_of(conclusion)
    assert blamed(conclusion) == culprits
    if not culprits:
        assert (result.outcome, result.suspects[0].sha) == (Outcome.INCONCLUSIVE, "6")
        assert "under half" in result.summary and "under half" in result.remarks[0]


@pytest.mark.parametrize(("steps", "culprits"), [({6: 0.8}, []), ({6: 0.73, 9: 0.73}, [6, 9])])
def test_one_step_needs_half_in_percent_and_two_may_multiply(steps, culprits):
    assert sorted(blamed(search(lab(steps), replace(BISECT, filed_percent=200)))) == culprits


def test_a_fluke_of_the_ends_does_not_pass_for_a_small_change():
    problem = replace(BISECT, filed_percent=10, is_frugal=True)
    outcomes = [search(lab({}, seed=seed), problem).outcome for seed in range(150)]
    assert outcomes.count(Outcome.NOT_REPRODUCED) >= 149


def test_a_night_does_not_place_a_faint_change_that_is_far_too_small():
    machine = lab({6: 0.1}, sd=0.04)
    conclusion = search(machine, replace(BISECT, filed_percent=80, is_frugal=True))
    assert conclusion.having(Found.FALLS_SHORT) and machine.built == {0, 15}


def exactly(percent):
    return Effect(percent, percent, percent)


@pytest.mark.parametrize(
    ("trunk", "is_blamed"), [({}, True), ({"build_spread": 0.03}, False), ({"half": 0.15}, False)]
)
def test_a_merges_own_part_is_held_to_the_same_standard(trunk, is_blamed):
    merge, inner = Culprit("m", effect=exactly(35), merge=True), Culprit("s", effect=exactly(25))
    conclusion = replace(search(lab({1: 0.35}, last=1), VERIFY), **trunk)
    inside = Result(Outcome.CULPRIT, "", (inner,), effect=exactly(25))
    result = with_branch(Result(Outcome.CULPRIT, "", (merge,)), conclusion, merge, inside)
    assert [one.sha for one in result.culprits] == ["s", "m"][: 1 + is_blamed]
    assert [one.sha for one in result.suspects] == ["m"] * (not is_blamed)


def test_a_commit_that_two_branches_hold_is_listed_once():
    merge, shared = Culprit("m", merge=True), Culprit("s")
    conclusion = search(lab({1: 0.35}, last=1), VERIFY)
    found, inside = (Result(Outcome.CULPRIT, "", steps) for steps in ((shared, merge), (shared,)))
    assert with_branch(found, conclusion, merge, inside).culprits == (shared,)


@pytest.mark.parametrize(("scatter", "culprits"), [(2, [1]), (40, [])])
def test_a_timeout_is_blamed_unless_builds_differ_as_much(scatter, culprits):
    problem = replace(VERIFY, scatter_percent=scatter)
    assert blamed(search(lab({}, last=1, hangs_from=1), problem)) == culprits
