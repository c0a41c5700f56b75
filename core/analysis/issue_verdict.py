"""An issue's verdict and chance, from those of its tests."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from perftriage.core.analysis.evidence import reproduction
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.evidence import Level
from perftriage.core.model.judgement import EVEN_CHANCE, Verdict, worst

_SIBLING_ODDS = 10  # how much a step on another configuration raises the odds; a round figure


def issue_verdict(tests: Sequence[TestAssessment]) -> Verdict:
    """The worst of its tests' verdicts, except that a doubtful gain does not hide a sure one."""
    if any(test.verdict is Verdict.IMPROVEMENT for test in tests):
        return worst(test.verdict for test in tests if not is_doubtful_gain(test))
    return worst(test.verdict for test in tests)


def is_doubtful_gain(test: TestAssessment) -> bool:
    """Whether all that is unclear about the test is how much better it got."""
    if test.verdict is not Verdict.UNCLEAR or test.override or not test.filed.is_improvement:
        return False
    if test.judgement.held:
        return False
    size = test.judgement.size
    return not (size and (size.high < 0 if test.filed.higher_is_better else size.low > 0))


def issue_chance(tests: Sequence[TestAssessment]) -> float:
    """That of its likeliest test: tests that move together are one fact, so chances do not add."""
    if chances := [_chance(test) for test in tests if not test.verdict.closable]:
        return max(chances)
    return round(fmean(map(_chance, tests)), 4) if tests else EVEN_CHANCE


def rests_on_history(test: TestAssessment) -> bool:
    """Whether no person has set its verdict or named its culprit, and no job saw the change."""
    named = any(record.level is not Level.GUESSED for record in test.culprits)
    return not (test.override or named or reproduction(test.evidence))


def doubted(test: TestAssessment) -> TestAssessment:
    """A step that is too weak to make its issue a regression."""
    reason = f"{test.judgement.reason} That may yet be chance, as no test here is surer."
    return replace(test, verdict=Verdict.UNCLEAR, reason=reason, is_weak_step=True)


def _chance(test: TestAssessment) -> float:
    chance = test.judgement.chance
    if test.verdict is not Verdict.UNCLEAR and not rests_on_history(test):
        return 0.0 if test.verdict.closable else 1.0
    if test.corroborated_by:
        return round(chance * _SIBLING_ODDS / (chance * _SIBLING_ODDS + 1 - chance), 4)
    return chance
