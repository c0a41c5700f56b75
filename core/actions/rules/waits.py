"""The rules that write nothing: what to measure, or else what the issue waits for."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from perftriage.core.actions.plans import plan_for
from perftriage.core.actions.rules.case import BaseRule, Case
from perftriage.core.clock import DAY, format_date
from perftriage.core.model.assessment import Assessment, CloseBlocker, TestAssessment
from perftriage.core.model.event import Doubt
from perftriage.core.model.evidence import Coverage, Evidence, Finding, Level
from perftriage.core.model.filing import short_sha
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.judgement import Awaited, Verdict
from perftriage.core.model.plan import Measurement, Plan, Rule
from perftriage.core.text import counted
from perftriage.core.units import format_percent

_DEAD_ENDS = {
    Finding.NOT_REPRODUCED: "The step lasts, but a measurement did not reproduce it.",
    Finding.NARROWED: "A bisection narrowed the range but could not name one commit.",
    Finding.INCONCLUSIVE: "A measurement gave no answer.",
    Finding.GONE: "A measurement finds less than half of it at a later commit.",
}
# The lengths, from the filed point on, at which a history tends to decide. The last fills every
# window of the analysis, so that more would add nothing.
_MILESTONES = (4, 8, 12, 20, 32)
_LONGEST_HOLD = 2 * _MILESTONES[-1]  # among many tests, one newest point may always be bad
_LONGEST_WAIT = 28 * DAY


class MeasureRule(BaseRule):
    makes = (Rule.NEEDS_MEASUREMENT,)
    links_siblings = True

    def propose(self, case: Case) -> Plan | None:
        test = next((t for t in case.regressions if not _why_not_measure(case.issue, t)), None)
        # The commands that measured one test far from its level would measure the next too.
        if test is None or any(one.odd and not one.ruled_out for one in case.unexplained):
            return None
        suspect = test.culprits[0].commit if test.culprits else None
        if suspect and not any(r.level is Level.MEASURED and r.commit for r in test.evidence):
            job = Measurement("verify", test.filed.id, suspect.sha)
            reason = f"Verify {short_sha(suspect.sha)}, the top suspect for {test.filed.id}."
        else:
            job = Measurement("bisect", test.filed.id)
            reason = f"Bisect {test.range}: no commit is known to explain {test.filed.id}."
        plan = plan_for(case.issue, Rule.NEEDS_MEASUREMENT, reason)
        return _with_wait(case, replace(plan, measurement=job, about=test.filed.id))


class WaitRule(BaseRule):
    """It always matches."""

    makes = (Rule.WAIT,)
    links_siblings = True

    def propose(self, case: Case) -> Plan:
        issue, left = case.issue, [test for test in case.unexplained if not test.ruled_out]
        if odd := next((test for test in left if test.odd), None):
            return replace(case.wait(why_odd(odd)), about=odd.filed.id)
        if left and issue.event and (doubts := issue.event.doubts):
            return case.wait(why_doubted(next(iter(doubts.values()))))
        if case.unexplained and not left:
            seen = f"A measurement of {issue.seen_in_lab} shows a change. Compare them."
            return case.wait(f"It did not reproduce here. {_way_past(issue) or seen}")
        done = len(case.unexplained) - len(left)
        tally = f"The lab ruled out {done} of {len(case.unexplained)} open tests. " if done else ""
        unclear = [test for test in left if test.verdict is Verdict.UNCLEAR]
        # A test that was measured in vain comes first, as measuring the rest would not close it.
        regressions = (test for test in case.regressions if not test.ruled_out)
        holdout = next(chain(regressions, filter(_after_measuring, unclear), unclear), None)
        if holdout is None:
            why = _way_past(issue) or "Some tests improved for a reason that is not known."
            return case.wait(tally + why)
        plan = case.wait(tally + _what_keeps_open(issue, holdout, len(unclear)))
        return _with_wait(case, replace(plan, about=holdout.filed.id), _advice(issue, holdout))


def _with_wait(case: Case, plan: Plan, advice: str = "") -> Plan:
    """Says which points the issue waits for, if nothing else can decide it. Or else advises."""
    issue = case.issue
    tests = [
        t for t in case.unexplained if not t.ruled_out and t.verdict is not Verdict.IMPROVEMENT
    ]
    advised = replace(plan, reason=f"{plan.reason} {advice}".strip())
    # A sibling's contradiction can wait too, as the open tests would stop a close anyway.
    is_unread = issue.close_blocker in (CloseBlocker.UNREAD, CloseBlocker.HISTORY)
    if issue.source is not IssueSource.GITHUB or is_unread or _is_measurable(issue, tests):
        return advised
    paces = (test.judgement.pace for test in tests)
    if stopped := next((pace for pace in paces if pace and pace.has_stopped), None):
        said = f"Its history has had no new point since {format_date(stopped.newest_at)}."
        return replace(plan, reason=f"{advised.reason} {said}")
    waits = [wait for test in tests if (wait := _awaited(test))]
    if not tests or len(waits) < len(tests):
        return advised
    last = max(waits, key=lambda wait: wait.due)
    opening = "No host covers it, so it" if all(test.lacks_a_host for test in tests) else "It"
    points = counted(last.points, "more point")
    said = f"{opening} waits for {points}, due by {format_date(last.due)}."
    return replace(plan, reason=f"{plan.reason} {said}", awaited=last)


def _is_measurable(issue: Assessment, tests: Sequence[TestAssessment]) -> bool:
    """Whether a night could still decide it. One that has tried a test in vain does not go on."""
    if any(test.is_tried_again and test.verdict is Verdict.REGRESSION for test in tests):
        return True
    return not any(map(_after_measuring, tests)) and any(
        not (test.lacks_a_host or test.is_held or _why_not_measure(issue, test)) for test in tests
    )


def _awaited(test: TestAssessment) -> Awaited | None:
    judgement = test.judgement
    pace, have = judgement.pace, judgement.later_points
    if pace is None or test.override or test.history_unread or test.firm_culprits:
        return None
    if test.is_held:
        missing = int(have < _LONGEST_HOLD)
    elif test.surely_large and test.verdict is Verdict.REGRESSION and have >= _MILESTONES[-2]:
        missing = 0  # it is decided, and needs a person
    else:
        missing = next((goal - have for goal in _MILESTONES if goal > have), 0)
    due = pace.due(missing)
    return Awaited(missing, due) if missing and due - pace.filed_at <= _LONGEST_WAIT else None


def odd_levels(test: TestAssessment) -> str:
    seen = test.odd and test.odd.typical
    return f"The lab measured {seen} for a test that was filed at {test.filed.baseline}"


def why_odd(test: TestAssessment) -> str:
    return (
        f"{odd_levels(test)}, so that decides nothing. Check that the command runs the test that "
        "it is given. If it does, vouch for it once, in the console or with `perftriage vouch`."
    )


def why_doubted(doubt: Doubt) -> str:
    steps = f"{doubt.failures} lasting steps" if doubt.failures > 1 else "Several steps"
    return (
        f"{steps} in a row did not reproduce, so nothing closes "
        "on that host's word. Check that the build writes only inside its checkout, that the run "
        "uses that build, and that the host is like the lab's. Then investigate again."
    )


def _what_keeps_open(issue: Assessment, test: TestAssessment, unclear: int) -> str:
    if test.verdict is Verdict.REGRESSION:
        why = _only_suspected(test) or _why_not_measure(issue, test)
        return f"The regression needs a measured or confirmed culprit. {why}"
    count = f"{counted(unclear, 'test is', 'tests are')} unclear."
    return " ".join(filter(None, (count, test.reason, _after_measuring(test))))


def _only_suspected(test: TestAssessment) -> str:
    suspects = (r for r in reversed(test.evidence) if r.finding is Finding.SUSPECT)
    if (record := next(suspects, None)) is None or record.commit is None:
        return ""
    size = f" by {format_percent(record.effect.percent)}" if record.effect else ""
    seen = f"{short_sha(record.commit.sha)} changes it{size}, but is only a suspect."
    return f"{seen} {record.reservation}".strip()


def _advice(issue: Assessment, test: TestAssessment) -> str:
    """What to do about a test that no points are awaited for."""
    if test.verdict is Verdict.REGRESSION and test.is_tried_again:
        remedy = "The next night tries again."
    elif test.verdict is Verdict.REGRESSION:
        remedy = "Name its culprit, transfer it, or close it." if test.tried else ""
    elif _after_measuring(test):
        remedy = "Decide by its chart."
    else:
        settles = test.judgement.would_settle if test.judgement.verdict is test.verdict else ""
        remedy = settles and f"What would decide it: {settles}"
    return " ".join(filter(None, (remedy, _way_past(issue))))


def _way_past(issue: Assessment) -> str:
    """The close blocker with its remedy, unless it is only the verdict."""
    if issue.close_blocker is CloseBlocker.UNREAD:
        return " ".join(issue.problems) or "No test could be read."
    if issue.close_blocker is CloseBlocker.HISTORY and (unread := issue.unread_history):
        return f"The history of {unread.filed.id} could not be read, so no rule closes it."
    if issue.close_blocker is CloseBlocker.CONTRADICTED and issue.event:
        test, sibling = issue.event.contradictions[0]
        return f"{sibling} shows a lasting step in {test}. Compare them, or set its verdict."
    return ""


def _why_not_measure(issue: Assessment, test: TestAssessment) -> str:
    """One try at a whole range counts for all its tests. A try at one suspect does not."""
    tried = (
        _in_vain(record)
        for other in (test, *issue.tests)
        if other.evidence and other.filed.range == test.filed.range
        for record in reversed(other.evidence)
        if record.level is Level.MEASURED and record.finding in _DEAD_ENDS
        if record.commit is None
    )
    if test.range is None or test.odd:
        return why_odd(test) if test.odd else "It has no commit range."
    return next(tried, "") or test.why_unmeasurable


def _after_measuring(test: TestAssessment) -> str:
    """Why measuring the whole range did not decide it, or "" if that was not tried."""
    tries = (r for r in reversed(test.evidence) if r.level is Level.MEASURED and not r.commit)
    if (record := next(tries, None)) is None:
        return ""
    if record.finding is not Finding.NOT_REPRODUCED:
        return _in_vain(record)
    if all(one.coverage is not Coverage.DECLARED for one in test.tried) and test.stands:
        return "It did not reproduce, but only a declared host can clear a step ([lab] platforms)."
    return (
        "A measurement did not reproduce it, but that does not rule out half of the filed change "
        "in its present range."
    )


def _in_vain(record: Evidence) -> str:
    if record.reservation and record.finding is Finding.INCONCLUSIVE:
        return f"A host did not reproduce it. {record.reservation}"
    if record.has_failed:
        return "A measurement failed."
    return _DEAD_ENDS.get(record.finding, _DEAD_ENDS[Finding.INCONCLUSIVE])
