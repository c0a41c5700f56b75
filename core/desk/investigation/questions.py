"""Turns the planner's question into an ordinary job, or back into the one that began on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.jobs.prepare import JobSpec, prepare_issue
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.lab.investigation.planner import Question
from perftriage.core.lab.investigation.standards import odds_to_confirm, step_to_seek
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.job import Budget, Job, JobKind
from perftriage.core.store.jobs import JobRecord, add_job


def spec_for(desk: Desk, question: Question, host: str, comparisons: int) -> JobSpec:
    """`comparisons` is how many the whole night is expected to make."""
    issue = queued_assessment(desk, question.issue)
    spec = prepare_issue(desk, issue, question.kind, question.test, question.commit or None)
    if question.kind is JobKind.BISECT and issue.event and issue.event.range:
        spec = _with_hint(spec, issue.event.range)
    test = find_test(issue, question.test)
    odds, step = odds_to_confirm(test, comparisons), step_to_seek(test)
    return replace(
        spec, job_commits=replace(spec.job_commits, least_odds=odds, step_percent=step)
    ).on(host)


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
    return replace(
        spec, job_commits=replace(spec.job_commits, hint=CommitRange(shas[first], shas[last]))
    )


def can_go_on(job: Job) -> bool:
    return job.resumable or bool(job.result and job.result.out_of_budget)


def open_job(desk: Desk, spec: JobSpec, runs: int, jobs: Sequence[Job]) -> tuple[int, int]:
    """Readies a job that may make this many more runs. Returns its id, and the runs that it has."""
    lab, now = desk.settings.lab, desk.clock.now()
    budget = Budget(runs, lab.max_builds, lab.max_minutes * MINUTE)
    begun = next((job for job in jobs if can_go_on(job) and job.request == spec.request), None)
    if begun is None:
        return add_job(desk.journal, spec.request, budget, spec.job_commits, now), 0
    record = JobRecord(desk.journal, begun.id)
    if begun.result and begun.resumable:
        record.forget_problems()
    made = len(record.runs())
    record.set_budget(replace(budget, runs=made + runs))
    record.set_progress(replace(begun.progress, runs=made))
    record.reopen(now)
    return begun.id, made
