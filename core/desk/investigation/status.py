"""How the investigation stands. It reads only the journal, so the first frame may ask."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from perftriage.core.clock import HOUR
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.status import START_SECONDS, list_jobs
from perftriage.core.locks import is_locked
from perftriage.core.model.investigation import Investigation, IssueState
from perftriage.core.model.job import Job, JobState
from perftriage.core.store.investigation import INVESTIGATIONS

LOG_NAME = "investigation"


class InvestigationStatus(Struct, frozen=True):
    record: Investigation
    state: JobState
    jobs: tuple[Job, ...]  # its own, newest first
    runs: int  # with those of the jobs that are running
    seconds_left: float | None

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.state is JobState.RUNNING]

    @property
    def fraction(self) -> float:
        if self.state is JobState.FINISHED:
            return 1.0
        expected = self.record.runs + self.record.left.runs
        expected = min(expected, self.record.orders.max_runs or expected)
        return min(self.runs / max(expected, 1), 0.99)

    def state_of(self, key: str) -> IssueState | None:
        """None for an issue that needs no measurement, or that nothing is about to measure."""
        state = self.record.issues.get(key)
        waits = state in (IssueState.QUEUED, IssueState.RUNNING)
        return None if waits and self.state is not JobState.RUNNING else state


def investigation_status(
    desk: Desk, read_jobs: Callable[[], Iterable[Job]] | None = None
) -> InvestigationStatus | None:
    """The latest investigation, if there has been one. `read_jobs` lets a caller keep the jobs."""
    repo = desk.settings.github.issues
    if INVESTIGATIONS.get(desk.journal, repo) is None:
        return None
    # Liveness is read before the record: one that ends in between must not look interrupted.
    alive = is_alive(desk)
    if (record := INVESTIGATIONS.get(desk.journal, repo)) is None:
        return None
    jobs = read_jobs() if read_jobs else list_jobs(desk)
    own = tuple(job for job in jobs if job.id in record.jobs)
    unfinished = JobState.RUNNING if alive else JobState.INTERRUPTED
    state = JobState.FINISHED if record.ending else unfinished
    left = _seconds_left(record, desk.clock.now()) if state is JobState.RUNNING else None
    return InvestigationStatus(record, state, own, runs_made(record, own), left)


def runs_made(record: Investigation, jobs: Iterable[Job]) -> int:
    return sum(job.progress.runs - record.jobs[job.id] for job in jobs if job.id in record.jobs)


def deadline(record: Investigation) -> float | None:
    hours = record.orders.hours
    return record.started_at + hours * HOUR if hours else None


def is_alive(desk: Desk) -> bool:
    record = INVESTIGATIONS.get(desk.journal, desk.settings.github.issues)
    spawned = record.spawned_at if record else None
    starting = spawned is not None and abs(desk.clock.now() - spawned) < START_SECONDS
    return starting or is_locked(lock_path(desk))


def lock_path(desk: Desk) -> Path:
    name = hashlib.sha256(desk.settings.github.issues.encode()).hexdigest()[:12]
    return desk.home.data_dir / "jobs" / f"investigation-{name}.lock"


def log_path(desk: Desk) -> Path:
    return desk.home.logs / f"{LOG_NAME}.log"


def _seconds_left(record: Investigation, now: float) -> float | None:
    seconds, limit, end = record.left.seconds, record.orders.max_runs, deadline(record)
    if seconds is None:
        return None
    if limit and record.left.runs:
        seconds *= min(max(limit - record.runs, 0) / record.left.runs, 1.0)
    return seconds if end is None else min(seconds, max(end - now, 0.0))
