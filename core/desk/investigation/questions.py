"""Turns the planner's question into an ordinary job."""

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.lab.investigation.open_tests import failed_to_reproduce, odds_to_confirm
from perftriage.core.lab.investigation.planner import Question
from perftriage.core.lab.platforms import as_run_elsewhere, may_cover
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.evidence import OuterCheck
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.job import JobKind, JobSpec


def spec_for(desk: Desk, question: Question, host: str, comparisons: int) -> JobSpec:
    """`comparisons` is how many the whole night is expected to make."""
    issue = queued_assessment(desk, question.issue)
    test = find_test(issue, question.test)
    within = _range_of(question.check, test)
    kind, commit = question.kind, question.commit or None
    config = test.filed.config
    if not may_cover(desk.settings, host, config, None):
        config = as_run_elsewhere(desk.settings, config)
        issue = replace(issue, tests=(replace(test, filed=replace(test.filed, config=config)),))
    spec = prepare_issue(desk, issue, kind, question.test, commit, within=within)
    spec = spec.asking(check=question.check)
    if kind is JobKind.BISECT and issue.event and issue.event.range and not within:
        spec = _with_hint(spec, issue.event.range)
    # Once its range has shown nothing, the culprits that are tried are those of other events.
    is_known = bool(commit) and not failed_to_reproduce(test)
    odds = odds_to_confirm(test, comparisons)
    job_commits = replace(spec.job_commits, least_odds=odds, is_known_cause=is_known)
    return JobSpec(spec.request, job_commits).on(host)


def _range_of(check: OuterCheck | None, test: TestAssessment) -> CommitRange | None:
    extent = test.judgement.extent
    if check is OuterCheck.NEWEST and test.range:
        return CommitRange(test.range.baseline, extent.newest if extent else "HEAD")
    if check is OuterCheck.WEAKEST and extent:
        return extent.weakest
    return extent.wider if check and extent else None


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
