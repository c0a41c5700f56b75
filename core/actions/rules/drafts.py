"""The only rule for a draft: file a regression, with its culprit if one is known."""

from msgspec.structs import replace

from perftriage.core.actions.plans import plan_for
from perftriage.core.actions.rules.case import BaseRule, Case, turned_closable
from perftriage.core.actions.rules.causes import telling_the_authors, whose_it_is
from perftriage.core.actions.rules.implausible import ImplausibleCulpritRule
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.evidence import Finding
from perftriage.core.model.filing import is_among, short_sha
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, Rule, Write, WriteKind

_WAY_OUT = "Dismiss it, or call a test real to file it anyway."


class DraftRule(BaseRule):
    makes = (Rule.FILE,)

    def propose(self, case: Case) -> Plan | None:
        if case.issue.draft_body is None:
            return None
        why = _why_not_file(case)
        plan = case.wait(why) if why else ImplausibleCulpritRule().propose(case) or _filing(case)
        return replace(plan, reason=" ".join((*case.issue.cautions[:1], plan.reason)))

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        if issue.dealings.filed_as:
            return ""  # its comment must follow it
        for cause in issue.event.causes if issue.event else ():
            is_told = is_among(cause.commit.sha, plan.culprits)
            if cause.lead and (is_told or is_covered(issue)):
                return f"{cause.lead} now leads its cause"
        return turned_closable(plan, issue)


def is_covered(draft: Assessment) -> bool:
    """Whether it has been filed, or all that it shows has gone out with its culprit."""
    causes = draft.event.causes if draft.event else ()
    told = {test for cause in causes if cause.lead for test in cause.tests}
    return bool(draft.dealings.filed_as) or (bool(told) and not draft.unexplained(told))


def _why_not_file(case: Case) -> str:
    issue = case.issue
    if issue.dealings.filed_as:
        return f"It was filed as {issue.dealings.filed_as}."
    if issue.verdict.closable:
        return f"Nothing to file: it is {issue.verdict}."
    is_called_real = any(test.override and not test.verdict.closable for test in issue.tests)
    if _is_improvement(issue) and not is_called_real:
        return f"It is an improvement. {_WAY_OUT}"
    if case.led_elsewhere and not (case.own_culprits or issue.unexplained(case.explained)):
        cause = case.led_elsewhere[0]
        where = f"went out in {cause.lead}" if cause.lead else f"goes out with {cause.lead_draft}"
        return f"Its culprit, {short_sha(cause.commit.sha)}, {where}."
    findings = {record.finding for test in issue.tests for record in test.evidence}
    is_backed = is_called_real or any(t.seen_in_lab or t.firm_culprits for t in issue.tests)
    if findings & {Finding.NOT_REPRODUCED, Finding.GONE} and not is_backed:
        return f"It did not reproduce. {_WAY_OUT}"
    if issue.cautions and not is_backed:
        return f"No measurement has shown it in the code. {_WAY_OUT}"
    if not case.settings.github.issues:
        return "There is nowhere to file it. Set [github] issues."
    return ""


def _is_improvement(issue: Assessment) -> bool:
    """A creep for the better is `unclear`, so the verdict alone does not say."""
    is_for_the_better = all(test.filed.is_improvement for test in issue.tests)
    return is_for_the_better and issue.verdict is not Verdict.REGRESSION


def _filing(case: Case) -> Plan:
    issue, github, actions = case.issue, case.settings.github, case.settings.actions
    create = Write(WriteKind.CREATE_ISSUE, text=issue.draft_body or "", title=issue.title)
    if _is_improvement(issue) or not (found := case.own_culprits):
        labels = () if _is_improvement(issue) else tuple(filter(None, actions.filing_labels))
        writes = [replace(create, names=labels, repo=github.issues)]
        return plan_for(issue, Rule.FILE, "A scan found it, and it is not filed yet.", writes)
    labels = tuple(filter(None, (*actions.regression_labels, found[0].commit.area_label)))
    writes = [replace(create, names=labels, repo=github.code_repo), *telling_the_authors(case)]
    shas = [blamed.commit.sha for blamed in found]
    return plan_for(issue, Rule.FILE, whose_it_is(case), writes, culprits=shas)
