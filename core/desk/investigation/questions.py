"""Turns the planner's question into an ordinary job."""

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.lab.investigation.open_tests import odds_to_confirm
from perftriage.core.lab.investigation.planner import Question
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.job import JobKind, JobSpec


def spec_for(desk: Desk, question: Question, host: str, comparisons: int) -> JobSpec:
    """`comparisons` is how many the whole night is expected to make."""
    issue = queued_assessment(desk, question.issue)
    spec = prepare_issue(desk, issue, question.kind, question.test, question.commit or None)
    if question.kind is JobKind.BISECT and issue.event and issue.event.range:
        spec = _with_hint(spec, issue.event.range)
    odds = odds_to_confirm(find_test(issue, question.test), comparisons)
    job_commits = replace(spec.job_commits, least_odds=odds)
    return JobSpec(spec.request, job_commits).on(host)


def _with_hint(spec: JobSpec, shared: CommitRange) -> JobSpec:
    """Looks first where the event's ranges overlap. The ends stay, in case a sibling is none."""
    shas = [commit.sha for commit in spec.job_commits.commits]
    own = spec.job_commits.hint or spec.request.range

    def place(end: str, otherwise: int) -> int:
        return next((at for at, sha in enumerate(shas) if same_commit(sha, end)), otherwise)

    first = max(place(shared.baseline, 0), place(own.baseline, 0))
    last = min(place(shared.compare, len(shas) - 1), place(own.compare, len(shas) - 1))
    if not 0 < last - first < len(shas) - 1:
        return spec
    hint = CommitRange(shas[first], shas[last])
    return JobSpec(spec.request, replace(spec.job_commits, hint=hint))
