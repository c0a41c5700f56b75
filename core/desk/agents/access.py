"""The issues, commits and jobs that an agent may name."""

from perftriage.core.commits.clone import IncompleteCloneError
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.desk.sources.commits import HASH, CommitSource
from perftriage.core.desk.triage.suspects import fetch_range
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.filing import same_commit
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.job import Job


def fetch_named_issue(desk: Desk, name: str) -> Assessment:
    """A draft, a stored issue, or one of the queue's repository. Never a file or an address."""
    if "://" not in name:
        if ref := locate(desk, name):
            if desk.is_repository(ref.repo) or assessment_of(desk, str(ref)):
                return fetch_assessment(desk, str(ref))
        elif IssueSource.of_key(name) is IssueSource.DRAFT:
            return fetch_assessment(desk, name)
    raise InputError("That is no issue of the queue. Give its number, or its key from the queue.")


def fetch_range_hashes(desk: Desk, issue: Assessment, *tests: TestAssessment) -> list[str]:
    """The commits that could be the culprit of these tests, or else of any."""
    repository, hashes = CommitSource.of_code(desk), []
    ranged = (test for test in tests or issue.tests if test.range or test.filed.range)
    for test in {(test.filed.range, test.range): test for test in ranged}.values():
        hashes += repository.hashes(fetch_range(repository, issue, test)[0])
    return hashes


def fetch_in_range(desk: Desk, issue: Assessment, sha: str, *tests: TestAssessment) -> str:
    """The full hash. A commit outside the range may be slower too, but is not to blame."""
    sha = _checked_hash(sha)
    found = {one for one in fetch_range_hashes(desk, issue, *tests) if same_commit(one, sha)}
    if len(found) != 1:
        raise InputError(f"{sha} is not one commit of the range of {issue.label}.")
    return found.pop()


def in_clone(desk: Desk, sha: str) -> str:
    """The full hash of a commit that the user's clone has already."""
    sha = _checked_hash(sha)
    if (clone := CommitSource.of_code(desk).clone) is None:
        raise InputError("There is no clone. Its user can set [code] clone in config.toml.")
    found = clone.git.find_commits([sha]).get(sha, "")
    if not found.startswith(sha):  # a branch can be named like a hash
        raise IncompleteCloneError(f"The clone has no commit {sha}. Nothing is fetched for it.")
    return found


def fetch_readable(desk: Desk, issue: Assessment, sha: str) -> str:
    """The full hash of a commit of the clone or of the issue's range."""
    try:
        return in_clone(desk, sha)
    except InputError:
        return fetch_in_range(desk, issue, sha)


def issue_job(desk: Desk, job_id: int) -> Job:
    """A job without an issue is about any repository of the user's, and may be named by command."""
    job = job_of(desk, job_id)
    if not job.request.issue:
        raise InputError(f"Job {job_id} belongs to no issue. An issue's report lists its jobs.")
    return job


def _checked_hash(sha: str) -> str:
    if not HASH.fullmatch(sha := sha.strip().lower()):
        raise InputError("That is not a commit's hash. Give at least 7 of its hex digits.")
    return sha
