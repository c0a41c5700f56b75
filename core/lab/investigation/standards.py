"""How much a night's comparison must show, to confirm a change or to rule it out."""

from perftriage.core.lab.investigation.open_tests import chance_of, likely_percent
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Verdict

_FALSE_ALARMS_A_NIGHT = 0.1  # expected, at most
_LEAST_DOUBT = 0.05  # however clear its history, a step may have another cause
_SMALLEST_PERCENT = 5.0


def odds_to_confirm(test: TestAssessment, comparisons: int) -> float:
    """Gives each of the night's comparisons an equal share of its false alarms.

    A test that did not change reaches odds of x with a chance of at most 1/x. So the likelier it
    is that it did not, the higher its odds must be.
    """
    doubt = max(1 - chance_of(test), _LEAST_DOUBT)
    return doubt * comparisons / _FALSE_ALARMS_A_NIGHT


def step_to_seek(test: TestAssessment) -> float | None:
    """The lasting step in percent, where it is smaller than filed.

    Ruling out half of a filed spike would say nothing of the step beneath it.
    """
    if test.verdict is not Verdict.REGRESSION:
        return None
    step = max(likely_percent(test), _SMALLEST_PERCENT)
    return step if step < abs(test.filed.change_percent or 0.0) else None
