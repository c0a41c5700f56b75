"""An unclear test is decided by the same step, in the same test, on another configuration."""

from msgspec.structs import replace

from perftriage.core.analysis.confidence import with_confidence
from perftriage.core.analysis.issue_verdict import doubted, issue_chance, issue_verdict
from perftriage.core.model.assessment import Assessment, Event, TestAssessment
from perftriage.core.model.judgement import Verdict

_LEAST_CHANCE = 0.2  # below it, the test's own history speaks against the step


def leaning(test: TestAssessment) -> Verdict | None:
    """The verdict that a sibling could give an unclear test: half its filed change must stand."""
    judgement, filed = test.judgement, test.filed.change_percent
    if test.is_weak_step and not test.ruled_out:
        return Verdict.REGRESSION
    undecided = judgement.verdict is Verdict.UNCLEAR and (
        test.verdict is Verdict.UNCLEAR or test.corroborated_by
    )
    if not (undecided and judgement.size and filed) or test.override or test.ruled_out:
        return None
    if judgement.held and test.filed.is_improvement:
        return None  # a sibling's gain says nothing about the newest point here
    if judgement.chance < _LEAST_CHANCE or judgement.size.percent / filed < 0.5:
        return None
    return Verdict.IMPROVEMENT if test.filed.is_improvement else Verdict.REGRESSION


def with_event(assessment: Assessment, event: Event | None) -> Assessment:
    """The assessment in this event. What an earlier event decided is taken back."""
    witnesses = dict(event.corroborations) if event else {}
    if not witnesses and not any(test.corroborated_by for test in assessment.tests):
        return replace(assessment, event=event)
    tests = tuple(
        _corroborated(test, witnesses.get(test.filed.id, ""), assessment.repo)
        for test in assessment.tests
    )
    verdict, chance = issue_verdict(tests), issue_chance(tests)
    return replace(assessment, event=event, tests=tests, verdict=verdict, chance=chance)


def _corroborated(test: TestAssessment, sibling: str, repo: str) -> TestAssessment:
    if sibling and (verdict := leaning(test)):
        name = sibling.removeprefix(repo) if sibling.startswith(f"{repo}#") else sibling
        reason = f"Unclear alone, but the same test steps at these commits in {name}."
        return with_confidence(
            replace(test, verdict=verdict, reason=reason, corroborated_by=sibling)
        )
    if not test.corroborated_by:
        return test
    alone = replace(test, verdict=Verdict.UNCLEAR, reason=test.judgement.reason, corroborated_by="")
    return with_confidence(doubted(alone) if test.is_weak_step else alone)
