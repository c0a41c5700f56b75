"""What to measure next: one question for each issue, the most worthwhile for its cost first.

It keeps no state. After every job, a crash or a sync, it is simply asked again.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from msgspec import Struct

from perftriage.core.lab.investigation.open_tests import (
    LIKELY,
    Reach,
    chance_of,
    event_of,
    family_of,
    likely_percent,
    may_be_cause,
    open_tests,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.investigation import Workload
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Verdict

# Typical costs, for the order and the estimate.
_BISECTION_RUNS, _BISECTION_BUILDS = 45, 6
_COMPARISON_RUNS, _COMPARISON_BUILDS = 40, 2
_CHECK_RUNS = 20
_RUNS_TO_A_BUILD = 5

_DEAD_ENDS_TO_GIVE_UP = 3  # in one issue
_MOST_RUNS_FOR_A_CLOSE = 600  # a person decides by eye for less
_TESTS_TO_GO_BY = 3
_WORTH_OF_A_CLOSE = 0.1  # as a share of a small regression's
_SMALL_PERCENT = 5.0


class Question(Struct, frozen=True):
    """One job's worth: a bisection, the two ends of the range, or `commit` against its parent."""

    issue: str
    test: str
    kind: JobKind
    commit: str = ""


class Candidate(Struct, frozen=True):
    question: Question
    hosts: tuple[str, ...]
    worth: float  # for each run
    event: str

    def overlaps(self, other: "Candidate") -> bool:
        """Whether one's answer may settle the other, so that they should not run side by side."""
        return self.event == other.event or self.question.test == other.question.test


class Agenda(Struct, frozen=True):
    candidates: tuple[Candidate, ...]  # the most worthwhile first
    stuck: tuple[str, ...]  # issues with an open test, and nothing left to try
    workload: Workload


def plan(
    issues: Sequence[Assessment],
    known: Sequence[Assessment],
    asked: Collection[Question],
    reach: Reach,
) -> Agenda:
    """Plans for `issues`. `known` includes them, and has every issue whose culprits may help."""
    suspects: dict[str, list[str]] = defaultdict(list)
    for issue in known:
        for test in issue.tests:
            for sha in _culprits_of(test):
                suspects[event_of(issue)].append(sha)
                suspects[test.filed.id].append(sha)
    waiting = {issue.key: tests for issue in issues if (tests := open_tests(issue))}
    stakes: dict[str, float] = defaultdict(float)
    for issue in issues:
        stakes[event_of(issue)] += _stake(waiting.get(issue.key, []))
    candidates, stuck, events = [], [], defaultdict(list)
    for issue in (issue for issue in issues if issue.key in waiting):
        tests = [t for t in waiting[issue.key] if t.range and reach.hosts(t.filed.config)]
        if (found := _next_question(issue, tests, suspects, asked, reach)) is None:
            stuck.append(issue.key)
            continue
        question, test = found
        worth = _worth(question, tests, stakes[event_of(issue)])
        hosts = tuple(reach.hosts(test.filed.config))
        candidates.append(Candidate(question, hosts, worth, event_of(issue)))
        events[event_of(issue)].append((question, tests))
    by_key = {issue.key: issue for issue in issues}

    def order(candidate: Candidate) -> tuple[float, float]:
        question = candidate.question
        test = by_key[question.issue].test(question.test)
        return -candidate.worth, _difficulty(test) if test else math.inf

    return Agenda(tuple(sorted(candidates, key=order)), tuple(stuck), _workload(events.values()))


def _culprits_of(test: TestAssessment) -> Iterator[str]:
    return (record.commit.sha for record in test.firm_culprits if record.commit)


def _next_question(
    issue: Assessment,
    tests: Sequence[TestAssessment],
    suspects: dict[str, list[str]],
    asked: Collection[Question],
    reach: Reach,
) -> tuple[Question, TestAssessment] | None:
    own = [sha for test in issue.tests for sha in _culprits_of(test)]
    too_costly = is_too_costly(issue, tests)
    for dead_ends, test in enumerate(tests):
        named = [*suspects.get(test.filed.id, ()), *own, *suspects.get(event_of(issue), ())]
        options = _questions(issue, test, list(dict.fromkeys(named)), reach)
        # Once the issue will not be closed, only a regression is worth looking for.
        is_likely = test.verdict is Verdict.REGRESSION or chance_of(test) > LIKELY
        if dead_ends >= _DEAD_ENDS_TO_GIVE_UP or ((dead_ends or too_costly) and not is_likely):
            options = [option for option in options if option.commit]
        if question := next((option for option in options if option not in asked), None):
            return question, test
    return None


def is_too_costly(issue: Assessment, tests: Sequence[TestAssessment]) -> bool:
    """Whether ruling these tests out would take too many runs, going by the issue's others."""
    spent = [test.ruled_out.runs for test in issue.tests if test.ruled_out]
    return len(spent) >= _TESTS_TO_GO_BY and len(tests) * fmean(spent) > _MOST_RUNS_FOR_A_CLOSE


def _questions(
    issue: Assessment, test: TestAssessment, suspects: Sequence[str], reach: Reach
) -> list[Question]:
    """Everything that could be asked about the test, in the order in which to try it."""
    key, test_id = issue.key, test.filed.id
    ends = Question(key, test_id, JobKind.VERIFY)
    if test.filed.is_improvement:
        return [ends]
    checks = [
        Question(key, test_id, JobKind.VERIFY, sha)
        for sha in suspects
        if may_be_cause(sha, test, reach)
    ]
    if test.verdict is Verdict.REGRESSION:
        return [*checks, Question(key, test_id, JobKind.BISECT)]
    # Beside a test that a commit is known to have slowed, it is likely to be that commit too.
    is_likely = chance_of(test) >= LIKELY or any(other.firm_culprits for other in issue.tests)
    return [*checks, ends] if is_likely else [ends, *checks]


def _stake(tests: Sequence[TestAssessment]) -> float:
    """Grows with the size, the number and the chance of an issue's open changes."""
    sizes = [
        chance_of(test) * math.log1p(likely_percent(test) / _SMALL_PERCENT)
        for test in tests
        if not test.filed.is_improvement
    ]
    return math.hypot(*sizes) + _WORTH_OF_A_CLOSE if tests else 0.0


def _worth(question: Question, tests: Sequence[TestAssessment], of_event: float) -> float:
    """A bisection serves its whole event. Anything else pays only once its issue is finished."""
    if question.kind is JobKind.BISECT:
        return of_event / (_BISECTION_RUNS + _BISECTION_BUILDS * _RUNS_TO_A_BUILD)
    if question.commit:
        return of_event / _CHECK_RUNS
    return _stake(tests) / (len(tests) * _COMPARISON_RUNS + _COMPARISON_BUILDS * _RUNS_TO_A_BUILD)


def _difficulty(test: TestAssessment) -> float:
    """Compares an event's bisections: noise costs runs, and so does each halving of the range."""
    size, span = test.judgement.size, test.judgement.span
    noise = (size.high - size.low) / abs(size.percent) if size and size.percent else 1.0
    hours = (span[1] - span[0]) / 3600 if span else 24.0
    return (1 + 10 * noise**2) * math.log2(2 + max(hours, 0.0))


def _workload(events: Collection[Sequence[tuple[Question, Sequence[TestAssessment]]]]) -> Workload:
    """What is to be expected, as each event has a cause with the chance of its likeliest test."""
    bisections = checks = comparisons = ranges = 0.0
    for issues in events:
        tests = {test.filed.id: test for _, own in issues for test in own}.values()
        lasting = [test for test in tests if test.verdict is Verdict.REGRESSION]
        has_suspect = any(question.commit for question, _ in issues)
        worse = [chance_of(test) for test in tests if not test.filed.is_improvement]
        real = 1.0 if has_suspect else max(worse, default=0.0)
        searches = 0.0 if has_suspect else real
        bisections += searches
        checks += max(real * len({family_of(test) for test in lasting}) - searches, 0)
        comparisons += len(tests) - real * len(lasting)
        ranges += sum(q.kind is JobKind.VERIFY and not q.commit for q, _ in issues)
    return Workload(
        round(bisections),
        round(checks + comparisons),
        round(bisections * _BISECTION_RUNS + checks * _CHECK_RUNS + comparisons * _COMPARISON_RUNS),
        round(bisections * _BISECTION_BUILDS + ranges * _COMPARISON_BUILDS),
    )
