"""The rules. The first that matches proposes the plan, and is asked again before it is sent."""

from msgspec.structs import replace

from perftriage.core.actions import plans
from perftriage.core.actions.plans import plan_for
from perftriage.core.actions.rules.case import BaseRule, Case
from perftriage.core.actions.rules.causes import (
    DuplicateRule,
    HandOverRule,
    OutsideCauseRule,
)
from perftriage.core.actions.rules.closes import (
    ImprovementRule,
    NoiseRule,
    NotReproducedRule,
    ReopenRule,
)
from perftriage.core.actions.rules.corrections import CorrectionRule, FoundAgainRule
from perftriage.core.actions.rules.drafts import DraftRule
from perftriage.core.actions.rules.implausible import ImplausibleCulpritRule
from perftriage.core.actions.rules.ranges import ByRangeRule, SameRangeRule
from perftriage.core.actions.rules.too_small import TooSmallRule
from perftriage.core.actions.rules.waits import MeasureRule, WaitRule
from perftriage.core.model.assessment import Assessment, CloseBlocker
from perftriage.core.model.filing import same_commit, short_sha
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.model.thread import RemarkKind
from perftriage.core.settings import Settings
from perftriage.core.text import counted

RULES = (
    DraftRule(),
    CorrectionRule(),
    ReopenRule(),
    NoiseRule(),
    ImprovementRule(),
    ImplausibleCulpritRule(),
    DuplicateRule(),
    HandOverRule(),
    OutsideCauseRule(),
    FoundAgainRule(),
    TooSmallRule(),
    NotReproducedRule(),
    ByRangeRule(),
    SameRangeRule(),
    MeasureRule(),
    WaitRule(),
)
_MAKERS = {made: rule for rule in RULES for made in rule.makes}
_BY_HAND = BaseRule()


def propose(assessment: Assessment, settings: Settings) -> Plan:
    case = Case(assessment, settings)
    rule, plan = next((rule, plan) for rule in RULES if (plan := rule.propose(case)))
    return _deferring_to_people(assessment, _linked(case, plan) if rule.links_siblings else plan)


def closing(assessment: Assessment, settings: Settings) -> Plan:
    """The close as noise or as recovered, for an issue that is closable."""
    return replace(NoiseRule().plan(Case(assessment, settings)), remarks=assessment.remarks)


def objection(plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
    """Why the plan no longer follows from the assessment, or "". `lead` is its original's."""
    if plan.is_undo:
        return ""
    rule = _MAKERS.get(plan.rule, _BY_HAND)
    if plan.has(WriteKind.CLOSE) and (why := _against_closing(plan, issue, lead)):
        return why
    tests = issue.tests + (lead.tests if lead else ())
    records = [record for test in tests for record in test.firm_culprits]
    records += issue.event.lead_culprits if issue.event else ()
    for sha in plan.culprits:
        if not any(record.commit and same_commit(sha, record.commit.sha) for record in records):
            return f"{short_sha(sha)} is no longer a measured or confirmed culprit"
    return rule.recheck(plan, issue, lead)


def why_not_closable_by(plan: Plan, issue: Assessment, lead: Assessment | None = None) -> str:
    return _MAKERS.get(plan.rule, _BY_HAND).against_closing(plan, issue, lead)


def _against_closing(plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
    if plan.version or plan.override_reason:
        # The thread is read before each write, where the plan's own comments can be told apart.
        issue = issue.without_remarks()
    if plan.override_reason:
        worse = issue.verdict.rank < plan.verdict.rank and not issue.closable
        return f"its verdict is now {issue.verdict}" if worse else ""
    return why_not_closable_by(plan, issue, lead)


def _linked(case: Case, plan: Plan) -> Plan:
    if not case.lead:
        return plan
    rest = case.issue.unexplained(case.explained)
    link = plans.comment(case.wording.partly_explained(case.led_elsewhere, rest))
    explained = counted(len(case.explained), "test")
    return replace(
        plan,
        reason=f"{plan.reason} The culprit of {case.lead} explains {explained} here.",
        steps=(link, *plan.steps),
        culprits=tuple(cause.commit.sha for cause in case.led_elsewhere),
    )


def _deferring_to_people(issue: Assessment, plan: Plan) -> Plan:
    """Every rule's plan passes here, so none can go over what a person said or did."""
    if issue.claimant:
        return plan_for(issue, Rule.WAIT, f"{issue.claimant} has claimed it.")
    if issue.close_blocker is CloseBlocker.PERSON and plan.has(WriteKind.CLOSE):
        reason = f"{issue.remarks[0]} Read the thread, and decide by hand. {plan.reason}"
        return plan_for(issue, Rule.WAIT, reason)
    said = [str(one) for one in issue.remarks[:1] if one.kind is RemarkKind.COMMENTED]
    reason = " ".join([*said, plan.reason]) if plan.steps and issue.is_open else plan.reason
    if issue.locked and plan.steps:
        return plan_for(issue, Rule.WAIT, f"It is locked; unlock it on GitHub. {reason}")
    return replace(plan, reason=reason, remarks=issue.remarks)
