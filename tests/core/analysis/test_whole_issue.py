"""What an unclear test does beside an improvement."""

import pytest
from msgspec.structs import replace

from perftriage.core.analysis.whole_issue import issue_verdict
from perftriage.core.model.judgement import Effect, Verdict
from tests.support.records import filed, judged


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
