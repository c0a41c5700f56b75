"""An issue's verdict and chance, from those of its tests."""

from collections.abc import Sequence

from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Verdict, worst


def issue_verdict(tests: Sequence[TestAssessment]) -> Verdict:
    return worst(test.verdict for test in tests)


def issue_chance(tests: Sequence[TestAssessment]) -> float:
    return max((test.judgement.chance for test in tests), default=0.5)
