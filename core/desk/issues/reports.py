"""An issue's report, with the plan that the rules propose as its next actions."""

from perftriage.core.actions import manual
from perftriage.core.actions.outbox.preview import describe
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import Plan
from perftriage.core.report.document import Proposal
from perftriage.core.report.markdown import to_markdown
from perftriage.core.report.structured import Json, to_json
from perftriage.core.report.text import to_text


def text_report(desk: Desk, assessment: Assessment) -> str:
    return to_text(assessment, _proposal(desk, assessment))


def markdown_report(desk: Desk, assessment: Assessment) -> str:
    return to_markdown(assessment, _proposal(desk, assessment), desk.settings.github.code_repo)


def json_report(desk: Desk, assessment: Assessment) -> Json:
    return to_json(assessment, _proposal(desk, assessment))


def with_analysis(desk: Desk, plan: Plan | None, assessment: Assessment) -> Plan:
    return manual.post_analysis(plan, assessment, markdown_report(desk, assessment))


def _proposal(desk: Desk, assessment: Assessment) -> Proposal:
    plan = propose(desk, assessment)
    writes = [describe(write, excerpt=False) for write in plan.steps]
    return Proposal(plan.rule, plan.reason, writes)
