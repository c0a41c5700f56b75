"""The tests that keep an issue open, and what a measurement of them must show."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, Config, method_of, same_commit
from perftriage.core.model.job import JobCommits
from perftriage.core.model.judgement import MAY_BE_WORSE, Verdict

LIKELY = 0.5
_FALSE_ALARMS_A_NIGHT = 0.1  # expected, at most
_LEAST_DOUBT = 0.05  # however clear its history, a step may have another cause


class Reach(Struct, frozen=True):
    """What the planner may ask of the settings and of git."""

    hosts: Callable[[Config], Sequence[str]]  # those in use that cover it
    counts: Callable[[Evidence, Config], bool]  # whether the record's host covers it
    holds: Callable[[CommitRange, str], bool | None]
    others: Callable[[], Sequence[str]] = tuple  # every host in use
    # What a run of the test, and a build, take on a host. Only their proportions matter.
    run_cost: Callable[[str, str], float] = lambda host, test: 1.0
    build_cost: Callable[[str], float] = lambda host: 5.0
    are_declared: Callable[[Config], bool] = lambda config: False  # its `hosts`, for it


def open_tests(issue: Assessment) -> list[TestAssessment]:
    """The tests that have no answer yet, the clearest first."""
    if issue.verdict is Verdict.IMPROVEMENT:
        return []
    doubted = {test for test, _ in issue.event.contradictions} if issue.event else set()
    causes = issue.event.causes if issue.event else ()
    # A culprit that has gone to the code repository makes a duplicate of what it explains.
    handed_over = {t for c in causes if c.lead and c.lead.repo != issue.repo for t in c.tests}
    found = (
        test
        for test in issue.tests
        if test.verdict in MAY_BE_WORSE or test.filed.id in doubted
        if not (_is_answered(test) or test.filed.id in handed_over)
        if not test.is_held or test.filed.id in doubted
    )
    return sorted(found, key=clearest_first)


def _is_answered(test: TestAssessment) -> bool:
    is_cleared = test.ruled_out and not test.may_lie_elsewhere
    return bool(is_cleared or test.firm_culprits or test.too_small) or any(
        record.finding is Finding.OUTSIDE_CAUSE and record.level is not Level.GUESSED
        for record in test.evidence
    )


def failed_to_reproduce(test: TestAssessment) -> bool:
    return any(record.finding is Finding.NOT_REPRODUCED for record in test.evidence)


def event_of(issue: Assessment) -> str:
    return issue.event.id if issue.event else issue.key


def family_of(test: TestAssessment) -> str:
    """Its benchmark class and counter. A name without a class is a family of its own."""
    method = method_of(test.filed.name)
    return f"{method.rpartition('.')[0] or method} {test.filed.counter}"


def own_measurements(test: TestAssessment, finding: Finding) -> Iterator[Evidence]:
    """The records of that finding for which this very test was run."""
    for record in test.evidence:
        if record.finding is finding and record.level is Level.MEASURED and not record.stand_in:
            yield record


def is_cleared(test: TestAssessment, sha: str, since: float = 0.0) -> bool:
    return any(
        same_commit(record.commit.sha, sha)
        for record in test.evidence
        if record.finding is Finding.CLEARED and record.commit
        if record.at >= since or record.level is Level.CONFIRMED
    )


def may_be_cause(sha: str, test: TestAssessment, reach: Reach, since: float = 0.0) -> bool:
    """Whether the commit lies in the test's range, and has not been cleared since then."""
    spans = filter(None, dict.fromkeys((test.range, test.filed.range)))
    return not is_cleared(test, sha, since) and any(reach.holds(span, sha) for span in spans)


def chance_of(test: TestAssessment) -> float:
    """The probability that the lab would see a change."""
    if test.seen_in_lab or (test.override and not test.verdict.closable):
        return 1.0
    chance = test.judgement.chance
    return max(chance, LIKELY) if test.verdict is Verdict.REGRESSION else chance


def likely_percent(test: TestAssessment) -> float:
    """The size of the change, if it is real. A filed point can be a spike on a far smaller step."""
    filed, size = abs(test.filed.change_percent or 0.0), test.judgement.size
    return min(filed, abs(size.percent)) if size and filed else filed


def clearest_first(test: TestAssessment) -> tuple[bool, int, float]:
    """A sort key. A step that is many times its own uncertainty takes the fewest runs."""
    size = test.judgement.size
    clarity = abs(size.percent) / (size.high - size.low + 1) if size else 0.0
    return test.filed.is_improvement, test.verdict.rank, -clarity * chance_of(test)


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
    step = test.lasting_percent
    return step if step < abs(test.filed.change_percent or 0.0) else None


def with_history(line: JobCommits, test: TestAssessment) -> JobCommits:
    """Adds what its history tells a job: the change that lasts, and how much builds may differ."""
    # Each figure can only overstate the scatter: one counts old steps, and the other is in least
    # changes, which are at most the threshold.
    classic = test.judgement.classic
    bounds = [test.judgement.scatter * classic.threshold_percent]
    if classic.mean and classic.deviation:
        bounds.append(100 * classic.deviation / abs(classic.mean))
    return replace(line, step_percent=step_to_seek(test), scatter_percent=min(bounds) or None)
