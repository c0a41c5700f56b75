"""Whose commits an issue names. Building one runs its code, so nothing unattended builds a fork."""

from perftriage.core.commits.fixes import is_users_own
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import history_of, issue_of
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.filing import same_commit
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.series import Series


def check_range_is_the_projects(desk: Desk, issue: Assessment, test: TestAssessment) -> None:
    """Anyone can file a range that ends in their own fork. Only an owner can install an app."""
    report = issue_of(desk, issue.key)
    is_by_an_app = issue.source is IssueSource.GITHUB and report and report.author.endswith("[bot]")
    if issue.source is IssueSource.DRAFT or is_by_an_app:
        return
    history = history_of(desk, issue.key, test.filed.id)
    run_by_the_lab = history.commits if isinstance(history, Series) else ()
    for span in filter(None, (test.filed.range, test.range)):
        for sha in (span.baseline, span.compare):
            if any(same_commit(sha, one) for one in run_by_the_lab):
                continue
            if not ((clone := CommitSource.of_code(desk).clone) and is_users_own(clone, sha)):
                raise InputError(
                    f"An end of the range of {issue.label} is neither in the test's history nor on "
                    "a branch of the clone. Only a person can have it built."
                )
