"""Starting, cancelling, resuming and extending jobs."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.desk.background import Task, spawn
from perftriage.core.desk.jobs.prepare import JobSpec, check_budget, describe
from perftriage.core.desk.jobs.status import has_process, job_of, list_jobs, log_path
from perftriage.core.errors import InputError
from perftriage.core.model.disassembly import LISTING_RUNS
from perftriage.core.model.job import Budget, Job, JobKind, JobState
from perftriage.core.model.profile import FEWEST_RUNS, USUAL_RUNS
from perftriage.core.store.jobs import JobRecord, add_job

_FOLLOW_SECONDS = 0.1


def start(desk: Desk, spec: JobSpec, max_runs: int | None = None) -> Job:
    """Asking again for a job that is unfinished gives that job, resumed if it was interrupted."""
    describe(desk, spec.request)
    if spec.request.kind is JobKind.PROFILE and max_runs and max_runs < FEWEST_RUNS:
        raise InputError(f"A profile needs {FEWEST_RUNS} runs to know its noise. Raise --max-runs.")
    if spec.request.kind is JobKind.DISASM and max_runs and max_runs < LISTING_RUNS:
        raise InputError(f"A disassembly takes {LISTING_RUNS} runs. Raise --max-runs.")
    budget = _allowance(desk, spec.request.kind, max_runs)
    if spec.request.kind.is_search:
        check_budget(desk, spec, budget)
    if spec.request.kind is JobKind.BISECT and spec.request.bad_env:
        raise InputError("A bisection has no bad side for --bad-env. Use --env, or `verify`.")
    with desk.journal.transaction():
        twins = [job for job in list_jobs(desk) if job.request == spec.request and not job.result]
        twin = next((job for job in twins if not job.cancelling), None)
        if twin is None:
            job_id = add_job(desk.journal, spec.request, budget, spec.job_commits, desk.clock.now())
        elif spec.job_commits.into_merges:
            _allow_merges(JobRecord(desk.journal, twin.id))
    return resume(desk, twin.id) if twin else _spawn(desk, job_id)


def resume(desk: Desk, job_id: int) -> Job:
    """Carry on from the samples in the journal. A failed job tries its commits again."""
    record = JobRecord(desk.journal, job_id)
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if job.result is None and has_process(desk, job_id):
            return job
        if job.result is not None:
            if not job.resumable:
                advice = "Extend it" if job.extendable else "Start another"
                raise InputError(f"Job {job_id} has ended as {job.status}. {advice} instead.")
            record.forget_problems()
        record.reopen(desk.clock.now())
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
    record = JobRecord(desk.journal, job_id)
    with desk.journal.transaction():
        job = job_of(desk, job_id)
        if not job.can_enter_merge:
            raise InputError(
                f"Job {job_id} has no merge to go into. That takes a bisection of a clone that "
                "has blamed one."
            )
        _allow_merges(record)
        record.reopen(desk.clock.now())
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
    job = job_of(desk, job_id)
    yield job
    while job.state is JobState.RUNNING:
        time.sleep(_FOLLOW_SECONDS)
        before, job = job, job_of(desk, job_id)
        if job != before:
            yield job


def _allowance(desk: Desk, kind: JobKind, runs: int | None) -> Budget:
    """A search stops once it knows, but a profile makes all the runs that it is given."""
    lab = desk.settings.lab
    usual = USUAL_RUNS if kind is JobKind.PROFILE else lab.max_runs
    return Budget(runs or usual, lab.max_builds, lab.max_minutes * MINUTE)


def _spawn(desk: Desk, job_id: int) -> Job:
    spawn(desk, Task.JOB, str(job_id), log=log_path(desk, job_id).stem)
    return job_of(desk, job_id)
