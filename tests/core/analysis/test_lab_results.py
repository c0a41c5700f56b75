"""When a measurement rules a change out, and what an unclear test does beside an improvement."""

import pytest
from msgspec.structs import replace

from perftriage.core.analysis.evidence import with_lab_results
from perftriage.core.analysis.whole_issue import issue_verdict
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.judgement import Effect, Verdict
from tests.support.records import NAME, commits, filed, judged


def ends(low, high, finding=Finding.NOT_REPRODUCED):
    effect = Effect((low + high) / 2, low, high)
    return Evidence(Level.MEASURED, finding, NAME, range=commits(10, 20), effect=effect)


@pytest.mark.parametrize(
    ("records", "is_ruled_out"),
    [
        ([ends(-2, 3)], True),
        ([ends(-4, -1)], True),
        ([ends(0.1, 0.7)], True),
        ([ends(2, 3)], False),
        ([ends(-25, -20)], False),
        ([ends(1, 40, Finding.INCONCLUSIVE), ends(-2, 3)], False),
    ],
)
def test_what_the_lab_saw_change_is_never_ruled_out(records, is_ruled_out):
    test = with_lab_results(judged("unclear"), records, lambda *_: True)
    assert bool(test.ruled_out) is is_ruled_out


@pytest.mark.parametrize(
    ("values", "size", "verdict"),
    [
        ((100.0, 70.0), Effect(-10, -25, 5), Verdict.IMPROVEMENT),
        ((100.0, 70.0), Effect(10, 5, 15), Verdict.UNCLEAR),
        ((100.0, 130.0), Effect(-10, -25, 5), Verdict.UNCLEAR),
    ],
)
def test_beside_an_improvement_only_a_possible_regression_is_in_doubt(values, size, verdict):
    unclear = replace(judged("unclear", judgement={"size": size}), filed=filed(values=values))
    assert issue_verdict([judged("improvement"), unclear]) is verdict
    assert issue_verdict([judged("noise"), unclear]) is Verdict.UNCLEAR
