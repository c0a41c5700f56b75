"""A chance in words that never contradict the verdict beside them."""

from perftriage.core.model.assessment import LASTING, TestAssessment
from perftriage.core.model.judgement import EVEN_CHANCE, Verdict
from perftriage.core.units import format_chance

_ABOUT_EVEN = 0.1


def beside_verdict(chance: float, verdict: Verdict, unit: str = "") -> str:
    """Such as "94%" or "undecided". Empty if it would speak against the verdict."""
    is_even = abs(chance - EVEN_CHANCE) < _ABOUT_EVEN
    if verdict is Verdict.UNCLEAR:
        return "undecided" if is_even else format_chance(chance) + unit
    agrees = not is_even and (chance > EVEN_CHANCE) == (verdict in LASTING)
    return format_chance(chance) + unit if agrees else ""


def chance_in_words(test: TestAssessment, unit: str = " real") -> str:
    """Such as "94% real". Empty where more than its own history has decided the test."""
    judgement = test.judgement
    is_own = test.verdict is judgement.verdict or not (test.override or test.verdict in LASTING)
    is_known = judgement.has_chance and is_own
    return beside_verdict(judgement.chance, test.verdict, unit) if is_known else ""
