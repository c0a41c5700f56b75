"""An issue's verdict from those of its tests. Among many, some look odd by chance."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from perftriage.core.analysis.changepoints.chance import allowed_chance
from perftriage.core.analysis.changepoints.classify import FEWEST_AT_LEVEL
from perftriage.core.analysis.evidence import reproduction
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import EVEN_CHANCE, Verdict, worst
from perftriage.core.text import counted

_MOST_LEEWAY = 2.0  # times the risk that one test may have
_SURE = 2 / 3  # the chance that some test must have, for a young issue to be called a regression
_SIBLING_ODDS = 10  # how much a step on another configuration raises the odds; a round figure
_YOUNG = 20  # runs from the filed one on


def weigh_together(tests: Sequence[TestAssessment], risk: float) -> list[TestAssessment]:
    """The tests, with the verdicts that follow from seeing them as one issue."""
    alerts = defaultdict(list)
    for test in tests:
        alerts[test.filed.config, test.filed.range, test.filed.is_improvement].append(test)
    changed = {new.filed.id: new for alert in alerts.values() for new in _stragglers(alert, risk)}
    steps = [test for test in tests if test.verdict is Verdict.REGRESSION]
    if all(map(_is_weak, steps)):
        changed |= {test.filed.id: doubted(test) for test in steps}
    return [changed.get(test.filed.id, test) for test in tests]


def _is_weak(test: TestAssessment) -> bool:
    judgement = test.judgement
    return rests_on_history(test) and judgement.chance < _SURE and judgement.later_points < _YOUNG


def _stragglers(alert: Sequence[TestAssessment], risk: float) -> list[TestAssessment]:
    """The unclear tests of one alert, as noise, if most of it is back and they are nearly so."""
    rest = [test for test in alert if not test.verdict.closable]
    if not rest or 2 * len(rest) > len(alert):
        return []
    points = min(test.judgement.later_points for test in rest)
    allowed = allowed_chance(risk, points, max(test.judgement.scatter for test in rest))
    if points < FEWEST_AT_LEVEL or fmean(test.judgement.chance for test in alert) >= allowed:
        return []
    # By the root, because tests that moved together are far from independent tries.
    limit = min(allowed * min(math.sqrt(len(alert)), _MOST_LEEWAY), EVEN_CHANCE)
    if not all(_may_be_chance(test, limit) for test in rest):
        return []
    back = counted(len(alert) - len(rest), "test that is", "tests that are")
    reason = f"It spiked and fell together with {back} back, so it is noise too."
    return [replace(test, verdict=Verdict.NOISE, reason=reason, culprits=()) for test in rest]


def _may_be_chance(test: TestAssessment, limit: float) -> bool:
    judgement, filed = test.judgement, test.filed.change_percent
    fell = bool(filed and judgement.size and judgement.size.percent / filed < 0.25)
    if judgement.held:
        return False
    no_step = test.verdict is Verdict.UNCLEAR and judgement.step_index is None
    return fell and no_step and rests_on_history(test) and judgement.chance < limit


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
    return not (test.override or test.firm_culprits or reproduction(test.evidence))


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
