"""The tests that keep an issue open, and what the lab can do about them."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, Config, same_commit
from perftriage.core.model.judgement import Verdict

_UNKNOWN_CHANCE = 0.3  # of a lasting change in an unclear test


class Reach(Struct, frozen=True):
    """What the planner may ask of the settings and of git."""

    hosts: Callable[[Config], Sequence[str]]  # those in use that speak for it
    counts: Callable[[Evidence, Config], bool]  # whether the record's host speaks for it
    holds: Callable[[CommitRange, str], bool | None]


def open_tests(issue: Assessment, reach: Reach) -> list[TestAssessment]:
    """The tests that have no answer yet, the clearest first."""
    doubted = {test for test, _ in issue.event.contradictions} if issue.event else set()
    found = (
        test
        for test in issue.tests
        if test.verdict in (Verdict.REGRESSION, Verdict.UNCLEAR) or test.filed.id in doubted
        if not _is_answered(test, reach)
    )
    return sorted(found, key=clearest_first)


def _is_answered(test: TestAssessment, reach: Reach) -> bool:
    return bool(firm_culprits(test)) or any(
        (record.finding is Finding.OUTSIDE_CAUSE and record.level is not Level.GUESSED)
        or (record.finding is Finding.NOT_REPRODUCED and reach.counts(record, test.filed.config))
        for record in test.evidence
    )


def firm_culprits(test: TestAssessment) -> list[Evidence]:
    return [record for record in test.culprits if record.level is not Level.GUESSED]


def own_measurements(test: TestAssessment, finding: Finding) -> Iterator[Evidence]:
    """The records of that finding for which this very test was run."""
    for record in test.evidence:
        if record.finding is finding and record.level is Level.MEASURED and not record.stand_in:
            yield record


def is_cleared(test: TestAssessment, sha: str) -> bool:
    return any(
        record.finding is Finding.CLEARED and record.commit and same_commit(record.commit.sha, sha)
        for record in test.evidence
    )


def may_be_cause(sha: str, test: TestAssessment, reach: Reach) -> bool:
    """Whether the commit lies in the test's range, and has not been cleared."""
    spans = filter(None, dict.fromkeys((test.range, test.filed.range)))
    return not is_cleared(test, sha) and any(reach.holds(span, sha) for span in spans)


def is_filed_as_improvement(test: TestAssessment) -> bool:
    rise = test.filed.compare.value - test.filed.baseline.value
    return rise > 0 if test.filed.higher_is_better else rise < 0


def chance_of(test: TestAssessment) -> float:
    """The probability that the lab would see a change."""
    if test.verdict is not Verdict.UNCLEAR:
        return 1.0 if test.verdict is Verdict.REGRESSION else _UNKNOWN_CHANCE
    return _UNKNOWN_CHANCE


def likely_percent(test: TestAssessment) -> float:
    """The size of the change, if it is real. A filed point can be a spike on a far smaller step."""
    filed, size = abs(test.filed.change_percent or 0.0), test.judgement.size
    return min(filed, abs(size.percent)) if size and filed else filed


def clearest_first(test: TestAssessment) -> tuple[bool, int, float]:
    """A sort key. A step that is many times its own uncertainty takes the fewest runs."""
    size = test.judgement.size
    clarity = abs(size.percent) / (size.high - size.low + 1) if size else 0.0
    return is_filed_as_improvement(test), test.verdict.rank, -clarity * chance_of(test)
