"""A test's chance in words that never contradict its verdict."""

from perftriage.core.model.assessment import LASTING, TestAssessment
from perftriage.core.model.judgement import EVEN_CHANCE, Verdict
from perftriage.core.units import format_chance

_ABOUT_EVEN = 0.1


def chance_in_words(test: TestAssessment, unit: str = " real") -> str:
    """Such as "94% real". Empty where more than its own history has decided the test."""
    judgement, is_even = test.judgement, abs(test.judgement.chance - EVEN_CHANCE) < _ABOUT_EVEN
    if not judgement.has_chance:
        return ""
    if test.verdict is Verdict.UNCLEAR and not test.override:
        return "undecided" if is_even else format_chance(judgement.chance) + unit
    agrees = (judgement.chance > EVEN_CHANCE) == (test.verdict in LASTING) and not is_even
    is_own = test.verdict is judgement.verdict
    return format_chance(judgement.chance) + unit if agrees and is_own else ""
