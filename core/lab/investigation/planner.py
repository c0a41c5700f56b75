"""What to measure next: one question for each issue, the most worthwhile for its cost first.

It keeps no state. After every job, a crash or a sync, it is simply asked again.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.lab.investigation.open_tests import (
    LIKELY,
    Reach,
    chance_of,
    event_of,
    failed_to_reproduce,
    family_of,
    likely_percent,
    may_be_cause,
    open_tests,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Coverage, Finding, OuterCheck
from perftriage.core.model.investigation import Workload
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Verdict

# Typical costs, for the order and the estimate.
_BISECTION_RUNS, _BISECTION_BUILDS = 50, 10
_COMPARISON_RUNS, _COMPARISON_BUILDS = 40, 2
_CHECK_RUNS = 25

_DEAD_ENDS_TO_GIVE_UP = 3  # in one issue
_TRIES_ELSEWHERE = 2  # for one event, on hosts that do not cover it
_CHANCE_ELSEWHERE = 0.4  # that a cause shows on such a host
_CHANCE_OF_A_REPEAT = 0.2  # as a share of that, for a test that a sibling was searched for there
_MOST_NEARBY = 3  # known culprits to try for a step that may lie outside its range
_MOST_RUNS_FOR_A_CLOSE = 600  # a person decides by eye for less
_TESTS_TO_GO_BY = 3
_WORTH_OF_A_CLOSE = 0.1  # as a share of a small regression's
_WORTH_OF_A_DUPLICATE = 0.2
_CHANCE_OF_A_SURPRISE = 0.05  # a second cause beside a known one, or a step outside its range
_SMALL_PERCENT = 5.0


class Question(Struct, frozen=True):
    """One job's worth: a bisection, the ends of a range, or `commit` against its parent."""

    issue: str
    test: str
    kind: JobKind
    commit: str = ""
    check: OuterCheck | None = None


class Candidate(Struct, frozen=True):
    question: Question
    hosts: tuple[str, ...]
    worth: float  # for what it costs
    event: str
    cost: float = 0.0  # in the terms of `Reach`

    def overlaps(self, other: "Candidate") -> bool:
        """Whether one's answer may decide the other, so that they should not run side by side."""
        return self.event == other.event or self.question.test == other.question.test


class Agenda(Struct, frozen=True):
    candidates: tuple[Candidate, ...]  # the most worthwhile first
    stuck: tuple[str, ...]  # issues with an open test, and nothing left to try
    workload: Workload
    cost: float = 0.0  # of that workload, in the terms of `Reach`


class _Leads:
    """What the whole queue knows that could spare a search."""

    def __init__(self, known: Sequence[Assessment]) -> None:
        self.culprits: dict[str, list[str]] = defaultdict(list)  # by event and by test
        self.searches_in_vain: Counter[str] = Counter()  # by event
        # Those of them on whose word the event may go with its range.
        self.searches_enough: Counter[str] = Counter()
        self._searched: set[tuple[str, str]] = set()  # each in vain, as its event and its test
        for issue in known:
            causes = issue.event.causes if issue.event else ()
            may_go = issue.is_open and all(cause.lead for cause in causes)
            for test in issue.tests:
                for sha in _culprits_of(test):
                    for name in (event_of(issue), test.filed.id, ""):
                        self.culprits[name].append(sha)
                is_lost = any(
                    t.attempt.kind == JobKind.BISECT and t.attempt.is_final for t in test.tried
                )
                if is_lost and not test.firm_culprits or test.odd and test.lacks_a_host:
                    self.searches_in_vain[event_of(issue)] += 1
                    self._searched.add((event_of(issue), test.filed.id))
                    is_left = not (test.verdict.closable or test.ruled_out or test.too_small)
                    self.searches_enough[event_of(issue)] += may_go and is_left

    def is_repeat(self, issue: Assessment, test: TestAssessment) -> bool:
        """Whether a host that does not cover it would only run a sibling's search again."""
        is_untried = test.lacks_a_host and not test.tried
        return is_untried and (event_of(issue), test.filed.id) in self._searched

    def named(self, issue: Assessment, test: TestAssessment) -> list[str]:
        own = [sha for other in issue.tests for sha in _culprits_of(other)]
        of_test, of_event = (
            self.culprits.get(name, ()) for name in (test.filed.id, event_of(issue))
        )
        return list(dict.fromkeys([*of_test, *own, *of_event]))


def plan(
    issues: Sequence[Assessment],
    known: Sequence[Assessment],
    asked: Collection[Question],
    reach: Reach,
) -> Agenda:
    """Plans for `issues`. `known` includes them, and has every issue whose culprits may help."""
    leads = _Leads(known)
    waiting = {issue.key: tests for issue in issues if (tests := open_tests(issue))}
    stakes: dict[str, float] = defaultdict(float)
    for issue in issues:
        stake = _stake(waiting.get(issue.key, []))
        stakes[event_of(issue)] += min(stake, _WORTH_OF_A_CLOSE) if issue.cautions else stake
    filed = Counter((event_of(i), t.filed.id) for i in issues for t in waiting.get(i.key, ()))
    ranked: list[tuple[float, float, int, Candidate]] = []
    stuck, events = [], defaultdict(list)
    for issue in (issue for issue in issues if issue.key in waiting):
        tests = [test for test in waiting[issue.key] if _is_within_reach(issue, test, reach)]
        tests.sort(key=partial(leads.is_repeat, issue))
        tests.sort(key=partial(_is_explained, issue))
        if (found := _next_question(issue, tests, leads, asked, reach)) is None:
            stuck.append(issue.key)
            continue
        question, test = found
        has_culprit = bool(leads.culprits.get(event_of(issue)))
        of_event = None if has_culprit else stakes[event_of(issue)]
        sharers = filed[event_of(issue), test.filed.id]
        candidate = _candidate(issue, question, test, tests, of_event, sharers, reach)
        if question.kind is JobKind.BISECT and leads.is_repeat(issue, test):
            candidate = replace(candidate, worth=candidate.worth * _CHANCE_OF_A_REPEAT)
        ranked.append((-candidate.worth, _difficulty(test), len(ranked), candidate))
        events[event_of(issue)].append((candidate, tests))
    candidates = tuple(candidate for *_, candidate in sorted(ranked))
    return Agenda(candidates, tuple(stuck), *_workload(events.values(), reach))


def _culprits_of(test: TestAssessment) -> Iterator[str]:
    return (record.commit.sha for record in test.firm_culprits if record.commit)


def _is_within_reach(issue: Assessment, test: TestAssessment, reach: Reach) -> bool:
    """A host that does not cover a test can only find its cause, so it must have stepped."""
    if test.range is None or test.odd:
        return False
    if reach.hosts(test.filed.config):
        return True
    causes = issue.event.causes if issue.event else ()
    if not (test.can_be_tried and reach.others()) or test.filed.is_improvement:
        return False
    if _is_explained(issue, test):
        return False
    return test.verdict is Verdict.REGRESSION or bool(test.awaits_check or causes and test.stands)


def _next_question(
    issue: Assessment,
    tests: Sequence[TestAssessment],
    leads: _Leads,
    asked: Collection[Question],
    reach: Reach,
) -> tuple[Question, TestAssessment] | None:
    too_costly = is_too_costly(issue, tests)
    for dead_ends, test in enumerate(tests):
        is_covered = bool(reach.hosts(test.filed.config))
        options = _questions(issue, test, leads, reach)
        # Once the issue will not be closed, only a regression is worth looking for.
        is_likely = test.verdict is Verdict.REGRESSION or chance_of(test) > LIKELY
        gives_up = dead_ends >= _DEAD_ENDS_TO_GIVE_UP or (
            (dead_ends > 0 or too_costly) and not is_likely
        )
        if not is_covered:
            is_spent = leads.searches_enough[event_of(issue)] >= _TRIES_ELSEWHERE
            gives_up |= is_spent or test.verdict is not Verdict.REGRESSION
        # Where the machine is suspected, one search of the event says enough.
        gives_up |= bool(issue.cautions and leads.searches_in_vain[event_of(issue)])
        if gives_up and not test.awaits_check:
            options = [option for option in options if option.commit]
        least = Coverage.ALIKE if is_covered else Coverage.NONE
        least = Coverage.DECLARED if reach.are_declared(test.filed.config) else least
        tried = {
            Question(issue.key, test.filed.id, JobKind(one.kind), one.commit, one.check)
            for one in (t.attempt for t in test.tried if t.coverage >= least)
            if one.is_final and one.kind in tuple(JobKind)  # a colleague's release may have more
        }
        if question := next((o for o in options if o not in asked and o not in tried), None):
            return question, test
    return None


def is_too_costly(issue: Assessment, tests: Sequence[TestAssessment]) -> bool:
    """Whether ruling these tests out would take too many runs, going by the issue's others."""
    spent = [test.ruled_out.runs for test in issue.tests if test.ruled_out]
    return len(spent) >= _TESTS_TO_GO_BY and len(tests) * fmean(spent) > _MOST_RUNS_FOR_A_CLOSE


def _questions(
    issue: Assessment, test: TestAssessment, leads: _Leads, reach: Reach
) -> list[Question]:
    """Everything that could be asked about the test, in the order in which to try it."""
    ask = partial(Question, issue.key, test.filed.id)
    ends, newest = ask(JobKind.VERIFY), ask(JobKind.VERIFY, check=OuterCheck.NEWEST)
    findings = {record.finding for record in test.evidence}
    if test.filed.is_improvement:
        return [ends]
    if test.awaits_check:
        return [ask(JobKind.VERIFY, check=test.awaits_check)]
    if Finding.GONE in findings and not (test.stands and test.verdict is Verdict.REGRESSION):
        return []
    named = leads.named(issue, test)
    checks = [ask(JobKind.VERIFY, sha) for sha in named if may_be_cause(sha, test, reach)]
    # A change that its history has lost may belong to a build. Then its range would only mislead.
    extent = test.judgement.extent
    may_be_gone = extent and extent.newest and not (test.stands or test.seen_in_lab)
    first = [newest] if may_be_gone and reach.hosts(test.filed.config) else []
    if test.verdict is Verdict.REGRESSION:
        return [*first, *checks, ask(JobKind.BISECT), *_around(issue, test, leads, reach)]
    # Beside a test that a commit is known to have slowed, it is likely to be that commit too.
    is_likely = chance_of(test) >= LIKELY or any(other.firm_culprits for other in issue.tests)
    in_range = [*checks, ends] if is_likely else [ends, *checks]
    around = _around(issue, test, leads, reach) if test.may_lie_elsewhere else []
    return [*first, *in_range, *around]


def _around(issue: Assessment, test: TestAssessment, leads: _Leads, reach: Reach) -> list[Question]:
    """Where the ends showed nothing, the history may have put the step in the wrong place."""
    extent, ask = test.judgement.extent, partial(Question, issue.key, test.filed.id)
    if not (failed_to_reproduce(test) and extent and extent.wider) or test.range_is_settled:
        return []
    known = dict.fromkeys([*leads.named(issue, test), *leads.culprits.get("", ())])
    nearby = [
        sha
        for sha in known
        if reach.holds(extent.wider, sha) and not may_be_cause(sha, test, reach)
    ]
    checks = [] if extent.is_sharp else [ask(JobKind.VERIFY, sha) for sha in nearby[:_MOST_NEARBY]]
    # The wider range holds them all, so they are tried only if that gives no answer.
    return [ask(JobKind.BISECT, check=OuterCheck.WIDER), *checks]


def _stake(tests: Sequence[TestAssessment]) -> float:
    """Grows with the size, the number and the chance of an issue's open changes."""
    sizes = [
        chance_of(test) * math.log1p(likely_percent(test) / _SMALL_PERCENT)
        for test in tests
        if not test.filed.is_improvement
    ]
    return math.hypot(*sizes) + _WORTH_OF_A_CLOSE if tests else 0.0


def _is_explained(issue: Assessment, test: TestAssessment) -> bool:
    return any(test.filed.id in c.tests for c in (issue.event.causes if issue.event else ()))


def _candidate(
    issue: Assessment,
    question: Question,
    test: TestAssessment,
    tests: Sequence[TestAssessment],
    of_event: float | None,
    sharers: int,
    reach: Reach,
) -> Candidate:
    """An event's first culprit earns `of_event`. All else pays only once its issue is finished.

    A check also serves the `sharers`: the event's issues in which that test is open.
    """
    covering = reach.hosts(test.filed.config)
    hosts = tuple(covering or reach.others())
    run, build = reach.run_cost(hosts[0], test.filed.id), reach.build_cost(hosts[0])
    others = sum(reach.run_cost(hosts[0], t.filed.id) for t in tests if t is not test)
    if failed_to_reproduce(test):
        cost = _COMPARISON_RUNS * run + _COMPARISON_BUILDS * build
        gain = _WORTH_OF_A_CLOSE + _CHANCE_OF_A_SURPRISE * _stake(tests)
        worth = gain / (cost + others * _COMPARISON_RUNS)
    elif question.kind is JobKind.BISECT:
        cost = _BISECTION_RUNS * run + _BISECTION_BUILDS * build
        worth = (of_event or _stake(tests)) / cost * (1 if covering else _CHANCE_ELSEWHERE)
    elif not (question.commit or test.awaits_check):
        cost = _COMPARISON_RUNS * run + _COMPARISON_BUILDS * build
        worth = _stake(tests) / (cost + others * _COMPARISON_RUNS)
    elif of_event:
        cost = _CHECK_RUNS * run
        worth = of_event / cost
    else:
        cost, finishes = _CHECK_RUNS * run, not _is_explained(issue, test)
        gain = _WORTH_OF_A_DUPLICATE * finishes * sharers + _CHANCE_OF_A_SURPRISE * _stake(tests)
        worth = gain / (cost + others * _CHECK_RUNS)
    return Candidate(question, hosts, worth, event_of(issue), cost)


def _difficulty(test: TestAssessment) -> float:
    """Compares an event's bisections: noise costs runs, and so does each halving of the range."""
    size, span = test.judgement.size, test.judgement.span
    noise = (size.high - size.low) / abs(size.percent) if size and size.percent else 1.0
    hours = (span[1] - span[0]) / 3600 if span else 24.0
    return (1 + 10 * noise**2) * math.log2(2 + max(hours, 0.0))


def _workload(
    events: Collection[Sequence[tuple[Candidate, Sequence[TestAssessment]]]], reach: Reach
) -> tuple[Workload, float]:
    """What is to be expected, as each event has a cause with the chance of its likeliest test."""
    bisections = comparisons = runs = builds = cost = 0.0
    for issues in events:
        tests = {test.filed.id: test for _, own in issues for test in own}.values()
        lasting = [test for test in tests if test.verdict is Verdict.REGRESSION]
        questions, host = [candidate.question for candidate, _ in issues], issues[0][0].hosts[0]
        has_suspect = any(question.commit for question in questions)
        worse = [chance_of(test) for test in tests if not test.filed.is_improvement]
        real = 1.0 if has_suspect else max(worse, default=0.0)
        searches = 0.0 if has_suspect else real
        checks = max(real * len({family_of(test) for test in lasting}) - searches, 0)
        others = len(tests) - real * len(lasting)
        ranges = sum(one.kind is JobKind.VERIFY and not one.commit for one in questions)
        its_runs = searches * _BISECTION_RUNS + checks * _CHECK_RUNS + others * _COMPARISON_RUNS
        its_builds = searches * _BISECTION_BUILDS + ranges * _COMPARISON_BUILDS
        bisections, comparisons = bisections + searches, comparisons + checks + others
        runs, builds = runs + its_runs, builds + its_builds
        cost += its_runs * fmean(reach.run_cost(host, test.filed.id) for test in tests)
        cost += its_builds * reach.build_cost(host)
    return Workload(*map(round, (bisections, comparisons, runs, builds))), cost
