"""Whose commits an issue names. Building one runs its code, and anyone can file a range."""

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.fixes import is_users_own
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import history_of, issue_of
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.filing import CommitRange, is_among, short_sha
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.series import Series


def check_range_is_the_projects(
    desk: Desk, source: Clone | CommitSource, issue: Assessment, test: TestAssessment
) -> None:
    """Refuses a range that may end in a fork, whoever asks: naming an issue names no commit."""
    report = issue_of(desk, issue.key)
    # A draft or a file is the user's own, and only an owner can install an app.
    if issue.source is not IssueSource.GITHUB or (report and report.author.endswith("[bot]")):
        return
    history = history_of(desk, issue.key, test.filed.id)
    run_by_the_lab = history.commits if isinstance(history, Series) else ()
    spans = filter(None, (test.filed.range, test.range))
    for sha in dict.fromkeys(end for span in spans for end in _ends_to_check(source, span)):
        if is_among(sha, run_by_the_lab):
            continue
        if not (is_users_own(source, sha) if isinstance(source, Clone) else source.is_merged(sha)):
            raise InputError(
                f"{issue.label} names {short_sha(sha)}, which may be from a fork: it is neither in "
                "the test's history nor on a known branch. If you trust its code, put it on a "
                "branch of the clone that [code] names."
            )


def _ends_to_check(source: Clone | CommitSource, span: CommitRange) -> list[str]:
    """A baseline that a shallow clone lacks cannot be built, but the commits after it can."""
    is_cut_off = isinstance(source, Clone) and not source.git.find_commits([span.baseline])
    return [span.compare] if is_cut_off else [span.baseline, span.compare]
