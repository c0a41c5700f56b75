"""Looking at jobs. This reads only the journal, and is light enough for the first frame."""

import os
from collections.abc import Iterator
from pathlib import Path

from perftriage.core.desk import Desk
from perftriage.core.errors import InputError
from perftriage.core.lab.pooled_runs import pooled_values, typical
from perftriage.core.locks import is_locked
from perftriage.core.model.job import (
    CommitStatus,
    Job,
    JobCommits,
    Measured,
    Revision,
    without_logs,
)
from perftriage.core.store.jobs import JobRecord, read_jobs
from perftriage.core.text import printable

START_SECONDS = 30.0
_LOG_TAIL_BYTES = 64 * 1024


def list_jobs(desk: Desk, issue: str | None = None) -> list[Job]:
    """Lists the jobs, newest first. `issue` is an issue's key."""
    return read_jobs(desk.journal, lambda *job: _is_alive(desk, *job), issue=issue)


def job_of(desk: Desk, job_id: int) -> Job:
    found = 0 < job_id < 2**63 and read_jobs(
        desk.journal, lambda *job: _is_alive(desk, *job), job_id=job_id
    )
    if not found:
        raise InputError(f"There is no job {job_id}. `perftriage jobs` lists them.")
    return found[0]


def summary_for_others(desk: Desk, job: Job) -> str:
    """How it ended, without what a build, a run or ssh wrote."""
    if job.result is None:
        return ""
    if job.answer is None:
        return f"It has no answer. A person can see why with `perftriage jobs follow {job.id}`."
    return without_logs(job.answer.summary, JobRecord(desk.journal, job.id).problems())


def measured_commits(desk: Desk, job_id: int) -> list[Measured]:
    """Every commit of the job, the good end first, with its samples if it has any."""
    record = JobRecord(desk.journal, job_id)
    runs = record.runs()
    values = pooled_values(runs)
    unbuilt = {build.commit: build.problem for build in record.builds()}
    problems = {run.side: run.problem for run in runs}
    unit = next((each.unit for each in reversed(runs) if each.value is not None), None)
    job_commits = record.job_commits()
    line = list(_with_branches(job_commits, job_commits.commits))
    sides = [(commit.sha, False) for commit in line]
    if any(run.bad_env for run in runs):
        sides[-1] = (line[-1].sha, True)
    # A commit that is at both ends is neither good nor bad.
    statuses = record.standings() if len({commit.sha for commit in line}) > 1 else {}
    return [
        Measured(
            commit,
            tuple(values.get(side, ())),
            unit,
            statuses.get(commit.sha, CommitStatus()),
            problems.get(side, unbuilt.get(commit.sha, "")),
            typical(run.allocation for run in runs if run.side == side),
            bad_env=side[1],
        )
        for commit, side in zip(line, sides, strict=True)
    ]


def _with_branches(job_commits: JobCommits, line: tuple[Revision, ...]) -> Iterator[Revision]:
    for commit in line:
        yield from _with_branches(job_commits, job_commits.branches.get(commit.sha, ()))
        yield commit


def measured_values(desk: Desk, issue: str, test_id: str | None = None) -> dict[str, Measured]:
    """An issue's measured commits by hash, for one test: by default the one measured last.

    Values from different hosts cannot be compared, so only the newest job's host counts.
    """
    found: dict[str, Measured] = {}
    chosen = None
    for job in list_jobs(desk, issue):
        setup = (job.request.test_id, job.request.host)
        is_of_use = job.progress.runs and job.request.gives_evidence
        if is_of_use and test_id in (None, setup[0]) and chosen in (None, setup):
            chosen = setup
            rows = measured_commits(desk, job.id)
            found = {row.commit.sha: row for row in rows if row.values} | found
    return found


def log_path(desk: Desk, job_id: int) -> Path:
    return desk.home.logs / f"job-{job_id}.log"


def log_tail(desk: Desk, job_id: int) -> list[str]:
    try:
        with log_path(desk, job_id).open("rb") as log:
            start = log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            text = log.read(_LOG_TAIL_BYTES).decode(errors="replace")
    except OSError:
        return []
    return printable(text).expandtabs().splitlines()[1 if start else 0 :]


def lock_path(desk: Desk, job_id: int) -> Path:
    """A job's process holds this. Unlike a pid, a lock does not survive a crash or a reboot."""
    return desk.home.data_dir / "jobs" / f"{job_id}.lock"


def has_process(desk: Desk, job_id: int) -> bool:
    return is_locked(lock_path(desk, job_id))


def _is_alive(desk: Desk, job_id: int, spawned_at: float | None) -> bool:
    starting = spawned_at is not None and abs(desk.clock.now() - spawned_at) < START_SECONDS
    return starting or has_process(desk, job_id)
