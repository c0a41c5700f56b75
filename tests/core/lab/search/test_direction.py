import pytest
from msgspec.structs import replace

from perftriage.core.lab.search.direction import in_filed_terms
from perftriage.core.lab.search.results import to_problem
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import JobCommits, JobKind, Outcome, Request, Result, Revision, Run
from perftriage.core.model.judgement import Effect

BARE = Request(JobKind.VERIFY, CommitRange("a", "b"))
TIME = replace(BARE, test_id="t", filed_percent=25, filed_unit="ns")
RATE = replace(BARE, test_id="t", filed_percent=-20, filed_unit="ops/s", higher_is_better=True)
LINE = JobCommits((Revision("a"), Revision("b")))


def runs_in(unit):
    return [Run(0, 0, "a", 1.0, unit)]


@pytest.mark.parametrize(
    ("asked", "unit", "seeks_a_fall", "filed"),
    [
        (RATE, "ns", False, 25),
        (RATE, "ops/s", True, -20),
        (RATE, None, True, -20),
        (TIME, "ops/s", True, -20),
        (TIME, "ns", False, 25),
        (replace(TIME, prints_score=True), None, True, -20),
        (replace(RATE, filed_percent=25), "ns", True, -20),  # an improvement
        (replace(TIME, filed_percent=-20), "ops/s", False, 25),
        (replace(BARE, higher_is_better=True), "ns", True, None),
        (BARE, "ops/s", True, None),
    ],
)
def test_direction_and_size_follow_the_runs_own_unit(asked, unit, seeks_a_fall, filed):
    problem = to_problem(asked, LINE, (), runs_in(unit))
    assert (problem.higher_is_better, problem.filed_percent) == (seeks_a_fall, pytest.approx(filed))


def test_the_lasting_step_is_converted_too():
    problem = to_problem(RATE, replace(LINE, step_percent=10), (), runs_in("ns"))
    assert problem.step_percent == pytest.approx(100 / 9)


def test_a_result_reads_in_the_filed_terms():
    result = Result(Outcome.CONFIRMED, "", effect=Effect(25, 0, 100), detectable_percent=25)
    filed = in_filed_terms(result, RATE, runs_in("ns"))
    sizes = (filed.effect.percent, filed.effect.low, filed.effect.high, filed.detectable_percent)
    assert sizes == pytest.approx((-20, -50, 0, 20))
    assert in_filed_terms(result, TIME, runs_in("ns")) == result
