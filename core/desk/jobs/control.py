"""Starting, cancelling, resuming and extending jobs."""

import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.desk.background import Task, spawn
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, recipe_for
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.status import has_process, job_of, list_jobs, log_path
from perftriage.core.errors import InputError
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.model.job import Budget, Job, JobKind, JobSpec, JobState
from perftriage.core.store.jobs import JobRecord, add_job

_FOLLOW_SECONDS = 0.1


def start(desk: Desk, spec: JobSpec, max_runs: int | None = None) -> Job:
    """Asking again for a job that is unfinished gives that job, resumed if it was interrupted."""
    request, budget = spec.request, _allowance(desk, spec.request.kind, max_runs)
    host = host_for(desk, request.host, request.clone, "", SilentObserver())
    recipe_for(desk, request)  # a mistake in it is told now
    KINDS[request.kind].check(spec, budget, host)
    with desk.journal.transaction():
        twins = [job for job in list_jobs(desk) if job.request == request and not job.result]
        twin = next((job for job in twins if not job.cancelling), None)
        if twin is None:
            job_id, _ = open_job(desk, spec, max_runs)
        elif spec.job_commits.into_merges:
            _allow_merges(JobRecord(desk.journal, twin.id))
    return resume(desk, twin.id) if twin else _spawn(desk, job_id)


def can_go_on(job: Job) -> bool:
    return job.resumable or bool(job.result and job.result.out_of_budget)


def open_job(
    desk: Desk, spec: JobSpec, runs: int | None = None, earlier: Sequence[Job] = ()
) -> tuple[int, int]:
    """Readies a job of any kind for `run.work`. Returns its id, and the runs that it has.

    If one of `earlier` began on the same request and can go on, it gets `runs` more instead.
    """
    budget = _allowance(desk, spec.request.kind, runs)
    begun = next((job for job in earlier if can_go_on(job) and job.request == spec.request), None)
    if begun is None:
        return add_job(desk.journal, spec.request, budget, spec.job_commits, desk.clock.now()), 0
    record = _reopen(desk, begun)
    made = len(record.runs())
    record.set_budget(replace(budget, runs=made + budget.runs))
    record.set_progress(replace(begun.progress, runs=made))
    return begun.id, made


def _reopen(desk: Desk, job: Job) -> JobRecord:
    """A job that failed or was cancelled tries its commits again."""
    record = JobRecord(desk.journal, job.id)
    if job.result and job.resumable:
        record.forget_problems()
    record.reopen(desk.clock.now())
    return record


def resume(desk: Desk, job_id: int) -> Job:
    """Carry on from the samples in the journal."""
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if job.result is None and has_process(desk, job_id):
            return job
        if job.result and not job.resumable:
            advice = "Extend it" if job.extendable else "Start another"
            raise InputError(f"Job {job_id} has ended as {job.status}. {advice} instead.")
        _reopen(desk, job)
    return _spawn(desk, job_id)


def resume_interrupted(desk: Desk) -> list[Job]:
    stopped = [job for job in list_jobs(desk) if job.state is JobState.INTERRUPTED]
    return [(cancel if job.cancelling else resume)(desk, job.id) for job in reversed(stopped)]


def extend(desk: Desk, job_id: int, runs: int | None = None) -> Job:
    """Add the settings' budget once more, and carry on if the job had run out."""
    record = JobRecord(desk.journal, job_id)
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if not job.extendable:
            raise InputError(
                f"Job {job_id} ended as {job.status} within its budget, so more would not help."
            )
        old, more = job.budget, _allowance(desk, job.request.kind, runs)
        record.set_budget(
            Budget(old.runs + more.runs, old.builds + more.builds, old.seconds + more.seconds)
        )
        if job.state is JobState.RUNNING:
            return job_of(desk, job_id)
        record.reopen(desk.clock.now())
    return _spawn(desk, job_id)


def enter_merges(desk: Desk, job_id: int) -> Job:
    """Carry a bisection that blamed a merge on, inside the merged branch."""
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if not job.can_enter_merge:
            raise InputError(
                f"Job {job_id} has no merge to go into. That takes a bisection of a clone that "
                "has blamed one."
            )
        _allow_merges(_reopen(desk, job))
    return _spawn(desk, job_id)


def _allow_merges(record: JobRecord) -> None:
    record.keep_job_commits(replace(record.job_commits(), into_merges=True))


def cancel(desk: Desk, job_id: int) -> Job:
    """Returns at once. The job stops its commands, and then ends as cancelled."""
    record = JobRecord(desk.journal, job_id)
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if job.result is not None:
            raise InputError(f"Job {job_id} has already ended as {job.status}.")
        if job.state is JobState.RUNNING:
            record.ask_to_cancel()
            return job_of(desk, job_id)
        record.reopen(desk.clock.now(), cancelling=True)
    # Even a job that died may have left work on its host, which only a process can stop.
    return _spawn(desk, job_id)


def follow(desk: Desk, job_id: int) -> Iterator[Job]:
    """The job whenever it changes, until it stops running."""
    yield from _changes(desk, job_id)
    job = job_of(desk, job_id)
    if job.cancelling and job.state is JobState.INTERRUPTED:
        # Its process died before it had stopped the work on the host.
        yield from _changes(desk, cancel(desk, job_id).id)


def _changes(desk: Desk, job_id: int) -> Iterator[Job]:
    job = job_of(desk, job_id)
    yield job
    while job.state is JobState.RUNNING:
        time.sleep(_FOLLOW_SECONDS)
        before, job = job, job_of(desk, job_id)
        if job != before:
            yield job


def _allowance(desk: Desk, kind: JobKind, runs: int | None) -> Budget:
    lab = desk.settings.lab
    runs = runs or KINDS[kind].runs or lab.max_runs
    return Budget(runs, lab.max_builds, lab.max_minutes * MINUTE)


def _spawn(desk: Desk, job_id: int) -> Job:
    spawn(desk, Task.JOB, str(job_id), log=log_path(desk, job_id).stem)
    return job_of(desk, job_id)
