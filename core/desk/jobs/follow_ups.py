"""The jobs that ask why: each starts from a finished job, with its commands and its machine."""

from pathlib import Path

from msgspec.structs import replace

from perftriage.core.commits.clone import Clone
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.ancestry import revisions
from perftriage.core.desk.jobs.prepare import JobSpec
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Job, JobCommits, JobKind, Variables
from perftriage.core.store.jobs import JobRecord


def plan_after(desk: Desk, job: Job, culprit: str | None, kind: JobKind) -> JobSpec:
    """A job on a culprit and its parent, or else on the ends of the range that is left."""
    job_commits, before = JobRecord(desk.journal, job.id).job_commits(), job.request
    commits, shas = job_commits.commits, [commit.sha for commit in job_commits.commits]
    if culprit and culprit not in shas:  # it lies inside a merge
        commits = revisions([*map(Clone(Path(before.clone)).describe, (f"{culprit}^", culprit))])
    elif culprit:
        commits = commits[shas.index(culprit) - 1 :][:2]
    elif (left := job.result and job.result.range) and {left.baseline, left.compare} <= {*shas}:
        commits = commits[shas.index(left.baseline) : shas.index(left.compare) + 1]
    request = replace(
        before,
        kind=kind,
        range=CommitRange(commits[0].sha, commits[-1].sha),
        of_suspect=bool(culprit) or before.of_suspect,
        profiler=None,
        fail_above=None,
        methods=(),
    )
    return JobSpec(request, JobCommits(commits, apart=job_commits.apart))


def on_both_sides(spec: JobSpec, variables: Variables) -> JobSpec:
    """Asks whether the change survives these variables."""
    env = tuple(sorted(dict(spec.request.env + variables).items()))
    return replace(spec, request=replace(spec.request, env=env))


def on_the_bad_commit(spec: JobSpec, variables: Variables) -> JobSpec:
    """Asks what these variables do to the bad commit alone. The filed change is no guide there."""
    bad = spec.job_commits.commits[-1]
    request = replace(
        spec.request,
        range=CommitRange(bad.sha, bad.sha),
        bad_env=variables,
        filed_percent=None,
        of_suspect=False,
    )
    return JobSpec(request, JobCommits((bad, bad)))


def job_for(desk: Desk, spec: JobSpec) -> Job | None:
    """The newest job, on any host, that has answered this spec or is still at it."""
    for job in list_jobs(desk, spec.request.issue):
        is_of_use = job.result is None or job.result.outcome.is_answer
        if is_of_use and spec.on(job.request.host).request == job.request:
            return job
    return None
