"""An issue's verdict and chance, from those of its tests."""

from collections.abc import Sequence

from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Verdict, worst


def issue_verdict(tests: Sequence[TestAssessment]) -> Verdict:
    """The worst. Beside an improvement, a test that may only have improved too does not count."""
    improved = any(test.verdict is Verdict.IMPROVEMENT for test in tests)
    return worst(test.verdict for test in tests if not (improved and _is_no_worse(test)))


def _is_no_worse(test: TestAssessment) -> bool:
    """Whether it is unclear only how much it improved."""
    if test.verdict is not Verdict.UNCLEAR or test.override or not test.filed.is_improvement:
        return False
    size = test.judgement.size
    return size is not None and (size.high > 0 if test.filed.higher_is_better else size.low < 0)


def issue_chance(tests: Sequence[TestAssessment]) -> float:
    return max((test.judgement.chance for test in tests), default=0.5)
