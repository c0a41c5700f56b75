"""The rules for a regression that no host can explain: it goes to its area with only its range."""

from perftriage.core.actions import plans
from perftriage.core.actions.plans import plan_for, same_repo
from perftriage.core.actions.rules.case import (
    BaseRule,
    Case,
    bars_a_duplicate,
    to_its_area,
    triaged,
)
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import CloseReason, Plan, Rule
from perftriage.core.text import counted


class ByRangeRule(BaseRule):
    """It names nobody, as its suspects are only guesses."""

    makes = (Rule.BY_RANGE,)

    def propose(self, case: Case) -> Plan | None:
        issue, settings = case.issue, case.settings
        cause, repo = issue.event and issue.event.by_range, settings.github.code_repo
        if not cause or cause.lead or not repo:
            return None
        if case.is_transferred or issue.dealings.told_range:
            return case.wait("It was handed over without a culprit.")
        stays, label = same_repo(issue.repo, repo), settings.actions.untriaged_label
        if stays and label and not triaged(issue, settings):
            return None  # there only the label tells that a colleague has seen to it
        area = next((one.area_label for one in issue.shortlists if one.area_label), "")
        comment = plans.comment(case.wording.by_range(cause))
        writes = (*to_its_area(case, area, stays=stays), comment)
        reason = (
            f"The step in {counted(len(cause.tests), 'test')} is clear, and no host here can name "
            "its commit. It goes with its range, and pings nobody."
        )
        return plan_for(issue, Rule.BY_RANGE, reason, writes)

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        if issue.dealings.moved_to:
            return ""  # its comment must follow it
        if (cause := issue.event and issue.event.by_range) is None:
            return "its step is no longer clear and unexplained"
        return f"{cause.lead} now leads its event" if cause.lead else ""


class SameRangeRule(BaseRule):
    makes = (Rule.SAME_RANGE,)

    def propose(self, case: Case) -> Plan | None:
        issue = case.issue
        cause = issue.event and issue.event.by_range
        if not (cause and cause.lead) or case.is_transferred or bars_a_duplicate(issue):
            return None
        writes = (
            plans.comment(case.wording.same_range(cause)),
            *triaged(issue, case.settings),
            plans.close(CloseReason.DUPLICATE, cause.lead),
        )
        reason = f"It steps with {cause.lead}, which goes to the code repository with its range."
        return plan_for(issue, Rule.SAME_RANGE, reason, writes, waits_for=str(cause.lead))

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        cause = issue.event and issue.event.by_range
        return bars_a_duplicate(issue) or (
            "" if cause and cause.lead else "it no longer steps with its lead"
        )
