"""The rules that close an issue on its own data, and the one that takes such a close back."""

from perftriage.core.actions import plans
from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.actions.rules.case import (
    BaseRule,
    Case,
    obstacle,
    turned_closable,
    why_not_closable,
)
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write, WriteKind
from perftriage.core.text import counted

# After a close over a known step, or as fixed: time for a fix to reach the lab, and to show there.
_POINTS_TO_OVERTURN = 10


class NoiseRule(BaseRule):
    makes = (Rule.NOISE, Rule.RECOVERED)

    def propose(self, case: Case) -> Plan | None:
        return self.plan(case) if case.issue.closable else None

    def plan(self, case: Case) -> Plan:
        if case.issue.verdict is Verdict.NOISE:
            rule, reason, text = Rule.NOISE, "Every test is noise.", case.wording.noise()
        else:
            rule, reason = Rule.RECOVERED, "Every test has recovered or is noise."
            text = case.wording.recovered()
        return case.close(rule, reason, text, CloseReason.NOT_PLANNED)


class ImprovementRule(BaseRule):
    makes = (Rule.IMPROVEMENT,)

    def propose(self, case: Case) -> Plan | None:
        issue = case.issue
        if issue.verdict is not Verdict.IMPROVEMENT or obstacle(issue):
            return None
        reason, text = "It improved, and no test regressed.", case.wording.improvement()
        return case.close(Rule.IMPROVEMENT, reason, text, CloseReason.COMPLETED)

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        return obstacle(issue) if issue.verdict is Verdict.IMPROVEMENT else why_not_closable(issue)


class NotReproducedRule(BaseRule):
    makes = (Rule.NOT_REPRODUCED,)
    links_siblings = True

    def propose(self, case: Case) -> Plan | None:
        if not case.issue.not_reproduced:
            return None
        tests = counted(len(case.unexplained), "test")
        reason = f"In {tests}, the lab shows that any change is less than half of what was filed."
        if case.issue.verdict is Verdict.REGRESSION:
            reason += " Its history shows a lasting step, so look before you accept."
        text = case.wording.not_reproduced()
        return case.close(Rule.NOT_REPRODUCED, reason, text, CloseReason.NOT_PLANNED)

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        if issue.verdict.closable:
            return why_not_closable(issue)
        if issue.verdict.rank < plan.verdict.rank:
            return f"its verdict is now {issue.verdict}"
        if issue.not_reproduced:
            return ""
        if issue.seen_in_lab:
            return f"a measurement of {issue.seen_in_lab} shows a change"
        return obstacle(issue) or "not every open test is ruled out by the lab"


class ReopenRule(BaseRule):
    """The only rule for a closed issue."""

    makes = (Rule.REOPEN,)

    def propose(self, case: Case) -> Plan | None:
        issue, close = case.issue, case.issue.dealings.watched_close
        if issue.is_open:
            return None
        smallest = case.settings.actions.smallest_change
        if not (close and _is_overturned(close, issue)):
            return case.wait("It has been closed or moved.")
        if close.rule is Rule.TOO_SMALL:
            text = case.wording.grown([t for t in issue.tests if t.surely_large])
            reason = f"It was closed as too small, but has grown past {smallest:g}%."
        else:
            text = case.wording.reopen(close.claims_fix)
            closed_as = "fixed" if close.claims_fix else "noise"
            reason = f"It was closed as {closed_as}, but the step has lasted."
        writes = (
            Write(WriteKind.REOPEN),
            plans.comment(text),
            *plans.add_labels([case.settings.actions.untriaged_label], issue.labels),
        )
        return plans.plan_for(issue, Rule.REOPEN, reason, writes)

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        is_small = all(test.verdict.closable or test.too_small for test in issue.tests)
        return turned_closable(plan, issue) or ("it is too small to pursue" if is_small else "")


def _is_overturned(close: Plan, issue: Assessment) -> bool:
    if close.rule is Rule.TOO_SMALL:
        return any(test.surely_large for test in issue.tests)
    matters = any(t.verdict is Verdict.REGRESSION and not t.too_small for t in issue.tests)
    return matters and _is_news(close, issue)


def _is_news(close: Plan, issue: Assessment) -> bool:
    """A step that was known at the close takes more points, or more evidence, to be news."""
    was_known = close.verdict is Verdict.REGRESSION
    if close.watch and (was_known or close.claims_fix):
        enough = close.watch.later_points + _POINTS_TO_OVERTURN
        judged = (test.judgement for test in issue.tests if not test.verdict.closable)
        return any(j.verdict is Verdict.REGRESSION and j.later_points >= enough for j in judged)
    if was_known and close.rule is Rule.NOT_REPRODUCED:
        return bool(issue.seen_in_lab or blamed_commits(issue))
    return True
