"""The rule that closes what has settled under the smallest change of interest."""

from perftriage.core.actions.rules.case import BaseRule, Case, obstacle, why_not_closable
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule
from perftriage.core.text import counted
from perftriage.core.units import format_percent


class TooSmallRule(BaseRule):
    makes = (Rule.TOO_SMALL,)

    def propose(self, case: Case) -> Plan | None:
        issue, smallest = case.issue, case.settings.actions.smallest_change
        small = [test for test in issue.tests if test.too_small]
        if not small or _objection(issue):
            return None
        largest = max((test.change_percent or 0.0 for test in small), key=abs)
        reason = (
            f"{counted(len(small), 'test has', 'tests have')} settled under {smallest:g}%, "
            f"at {'up to ' * (len(small) > 1)}{format_percent(largest)}."
        )
        text = case.wording.too_small()
        return case.close(Rule.TOO_SMALL, reason, text, CloseReason.NOT_PLANNED)

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        return why_not_closable(issue) if issue.verdict.closable else _objection(issue)


def _objection(issue: Assessment) -> str:
    if why := obstacle(issue):
        return why
    if issue.event and issue.event.larger_elsewhere:
        test_id, sibling = issue.event.larger_elsewhere[0]
        return f"{sibling} shows a larger step in {test_id}"
    for test in issue.tests:
        is_done = test.verdict.closable or test.verdict is Verdict.IMPROVEMENT or test.too_small
        if not (is_done or (test.ruled_out and not issue.seen_in_lab)):
            return f"{test.filed.id} has not settled under the smallest change of interest"
    return ""
