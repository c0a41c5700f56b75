"""An issue's report, with the plan that the rules propose as its next actions."""

from msgspec.structs import replace

from perftriage.core.actions import manual
from perftriage.core.actions.outbox.preview import describe
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.plan import Plan
from perftriage.core.privacy import about_issue
from perftriage.core.report.formats import to_markdown, to_text
from perftriage.core.report.sections import Proposal
from perftriage.core.report.structured import Json, to_json


def text_report(desk: Desk, assessment: Assessment) -> str:
    return to_text(assessment, _proposal(desk, assessment))


def markdown_report(desk: Desk, assessment: Assessment) -> str:
    told = replace(assessment, tests=tuple(map(_without_errors, assessment.tests)))
    text = to_markdown(told, _proposal(desk, assessment), desk.settings.github.code_repo)
    return about_issue(text, desk.settings, assessment)


def _without_errors(test: TestAssessment) -> TestAssessment:
    return replace(test, evidence=tuple(one.for_others for one in test.evidence))


def json_report(desk: Desk, assessment: Assessment) -> Json:
    return to_json(assessment, _proposal(desk, assessment))


def with_analysis(desk: Desk, plan: Plan | None, assessment: Assessment) -> Plan:
    return manual.post_analysis(plan, assessment, markdown_report(desk, assessment))


def _proposal(desk: Desk, assessment: Assessment) -> Proposal:
    plan = propose(desk, assessment)
    writes = [describe(write, excerpt=False) for write in plan.steps]
    return Proposal(plan.rule, plan.reason, writes)
