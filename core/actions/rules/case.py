"""What a rule is, and the view of an issue that all rules share."""

from functools import cached_property

from perftriage.core.actions import plans
from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.culprits import BlamedCommit, blamed_commits
from perftriage.core.model.assessment import Assessment, CloseBlocker
from perftriage.core.model.filing import is_among
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write, WriteKind
from perftriage.core.settings import Settings


class Case:
    """An issue as the rules see it. What people said is left out, and weighed after them."""

    def __init__(self, assessment: Assessment, settings: Settings) -> None:
        self.issue, self.settings = assessment.without_remarks(), settings
        self.wording = CommentWriter(self.issue, settings)
        self.is_transferred = is_transferred(assessment, settings)
        self.causes = assessment.event.causes if assessment.event else ()
        others = (cause for cause in self.causes if cause.lead or cause.lead_draft)
        self.led_elsewhere = [] if self.is_transferred else list(others)
        self.lead = next((cause.lead for cause in self.led_elsewhere if cause.lead), None)
        self.explained = {test for cause in self.led_elsewhere for test in cause.tests}
        self.unexplained = [
            test
            for test in assessment.ranked_tests
            if not (test.verdict.closable or test.too_small or test.filed.id in self.explained)
        ]
        self.regressions = [test for test in self.unexplained if test.verdict is Verdict.REGRESSION]

    @cached_property
    def own_culprits(self) -> list[BlamedCommit]:
        """The culprits that no other issue hands over. One transferred first has a sibling's."""
        event, led = self.issue.event, [cause.commit.sha for cause in self.causes if not cause.lead]
        inherited = [
            record
            for record in (event.lead_culprits if event and self.is_transferred else ())
            if record.commit and is_among(record.commit.sha, led)
        ]
        theirs = [cause.commit.sha for cause in self.led_elsewhere]
        return [
            blamed
            for blamed in blamed_commits(self.issue, inherited)
            if not is_among(blamed.commit.sha, theirs)
        ]

    def wait(self, reason: str) -> Plan:
        return plans.plan_for(self.issue, Rule.WAIT, reason)

    def close(self, rule: Rule, reason: str, text: str, closed_as: CloseReason) -> Plan:
        writes = (plans.comment(text), *triaged(self.issue, self.settings), plans.close(closed_as))
        return plans.plan_for(self.issue, rule, reason, writes)


class BaseRule:
    """A rule proposes a plan, and says later whether that plan's grounds still hold."""

    makes: tuple[Rule, ...] = ()
    links_siblings = False  # its plan begins by linking the issues that explain some tests

    def propose(self, case: Case) -> Plan | None:
        raise NotImplementedError

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        """Why the plan no longer follows, or "". `lead` is the issue that it waits for."""
        return ""

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        """Why the plan may not close the issue, or "". Asked unless a person gave a reason."""
        return why_not_closable(issue)


def is_transferred(issue: Assessment, settings: Settings) -> bool:
    github = settings.github
    has_own_repo = not plans.same_repo(github.issues, github.code_repo)
    return has_own_repo and plans.same_repo(issue.repo, github.code_repo)


def triaged(issue: Assessment, settings: Settings) -> list[Write]:
    """Removes the untriaged label, unless a transfer has made it the area owner's."""
    if is_transferred(issue, settings):
        return []
    return plans.remove_labels(issue, settings.actions.untriaged_label)


def why_not_closable(issue: Assessment) -> str:
    return obstacle(issue) if issue.verdict.closable else f"its verdict is {issue.verdict}"


def obstacle(issue: Assessment) -> str:
    """The close blocker as a clause, unless it is only the verdict."""
    match issue.close_blocker:
        case CloseBlocker.UNREAD:
            return "not all of it could be read"
        case CloseBlocker.HISTORY if unread := issue.unread_history:
            return f"the history of {unread.filed.id} could not be read"
        case CloseBlocker.CONTRADICTED if issue.event:
            test, sibling = issue.event.contradictions[0]
            return f"{sibling} shows a lasting step in {test}"
        case CloseBlocker.PERSON:
            return str(issue.remarks[0]).removesuffix(".")
    return ""


def bars_a_duplicate(issue: Assessment) -> str:
    return "" if issue.close_blocker is CloseBlocker.CONTRADICTED else obstacle(issue)


def turned_closable(plan: Plan, issue: Assessment) -> str:
    """For a plan that needs a lasting step."""
    has_turned = issue.verdict.closable and not plan.verdict.closable
    return f"its verdict is now {issue.verdict}" if has_turned else ""


def to_its_area(case: Case, area: str, *, stays: bool) -> list[Write]:
    """The writes that begin a hand-over. `stays` says that it needs no transfer."""
    issue, settings = case.issue, case.settings
    labels = [*settings.actions.regression_labels, area]
    if stays:
        return [*triaged(issue, settings), *plans.add_labels(labels, issue.labels)]
    # Assignees follow a transfer, and would tell its new readers that somebody is on it.
    mine = [Write(WriteKind.UNASSIGN, names=(issue.own_assignee,))] if issue.own_assignee else []
    transfer = Write(WriteKind.TRANSFER, repo=settings.github.code_repo)
    return [*mine, *triaged(issue, settings), transfer, *plans.add_labels(labels, ())]
