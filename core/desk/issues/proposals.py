"""What the rules propose for an issue, and what a person may add to that."""

from perftriage.core.actions import manual, rules
from perftriage.core.actions.culprits import blamed_commits, handles
from perftriage.core.desk import Desk
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import Plan


def propose(desk: Desk, assessment: Assessment) -> Plan:
    return rules.propose(assessment, desk.settings)


def people_to_ping(assessment: Assessment) -> tuple[str, ...]:
    """The authors of measured or confirmed culprits, then their areas' owners."""
    commits = [blamed.commit for blamed in blamed_commits(assessment)]
    authors = [name for commit in commits for name in commit.authors]
    return handles([*authors, *(name for commit in commits for name in commit.area_owners)])


def with_egorbot(
    desk: Desk, plan: Plan | None, assessment: Assessment, test_id: str | None = None
) -> Plan:
    test = assessment.test(test_id) if test_id else assessment.worst_test
    if test is None:
        raise InputError(f"{assessment.label} has no such test. Choose one of its tests.")
    return manual.ask_egorbot(plan, assessment, desk.settings, test)
