"""Jobs and their samples, kept in the journal."""

import os
from collections.abc import Callable
from typing import TypeVar

import msgspec

from perftriage.core.model.job import (
    Budget,
    Build,
    CommitStatus,
    Job,
    JobCommits,
    JobProgress,
    JobState,
    Request,
    Result,
    Run,
)
from perftriage.core.store.journal import Journal

T = TypeVar("T")
# Given an unfinished job's id, and when its process was spawned if that has yet to report.
IsAlive = Callable[[int, float | None], bool]

_COLUMNS = "id, request, budget, progress, result, created_at, ended_at, spawned_at, cancelling"


def _encode(record: object) -> str:
    return msgspec.json.encode(record).decode()


def add_job(
    journal: Journal, request: Request, budget: Budget, job_commits: JobCommits, now: float
) -> int:
    with journal.transaction():
        cursor = journal.execute(
            "INSERT INTO jobs (issue, token, request, budget, progress, created_at, spawned_at) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6)",
            (
                request.issue,
                os.urandom(8).hex(),
                *map(_encode, (request, budget, JobProgress())),
                now,
            ),
        )
        record = JobRecord(journal, cursor.lastrowid or 0)
        record.keep_job_commits(job_commits)
    return record.id


def read_jobs(
    journal: Journal, is_alive: IsAlive, *, issue: str | None = None, job_id: int | None = None
) -> list[Job]:
    """Newest first."""
    sql = (
        f"SELECT {_COLUMNS} FROM jobs "
        "WHERE (?1 IS NULL OR issue = ?1) AND (?2 IS NULL OR id = ?2) ORDER BY id DESC"
    )
    # Liveness is read first: a job that ends in between must not look interrupted.
    unfinished = journal.query("SELECT id, spawned_at FROM jobs WHERE result IS NULL")
    dead = {row for row in unfinished if not is_alive(*row)}
    jobs = []
    for row in journal.query(sql, (issue, job_id)):
        number, request, budget, progress, result, created, ended, spawned, cancelling = row
        unfinished_state = JobState.INTERRUPTED if (number, spawned) in dead else JobState.RUNNING
        jobs.append(
            Job(
                number,
                msgspec.json.decode(request, type=Request),
                msgspec.json.decode(budget, type=Budget),
                JobState.FINISHED if result else unfinished_state,
                msgspec.json.decode(progress, type=JobProgress),
                msgspec.json.decode(result, type=Result) if result else None,
                created,
                ended,
                bool(cancelling),
            )
        )
    return jobs


class JobRecord:
    """One job's rows."""

    def __init__(self, journal: Journal, job_id: int) -> None:
        self._journal = journal
        self.id = job_id

    def token(self) -> str:
        return str(self._column("token"))

    def budget(self) -> Budget:
        return msgspec.json.decode(str(self._column("budget")), type=Budget)

    def is_cancelling(self) -> bool:
        return bool(self._column("cancelling"))

    def set_budget(self, budget: Budget) -> None:
        self._set(budget=_encode(budget))

    def set_progress(self, progress: JobProgress) -> None:
        self._set(progress=_encode(progress))

    def claim(self) -> None:
        self._set(spawned_at=None)

    def ask_to_cancel(self) -> None:
        self._set(cancelling=True)

    def reopen(self, now: float, *, cancelling: bool = False) -> None:
        self._set(result=None, ended_at=None, spawned_at=now, cancelling=cancelling)

    def finish(self, result: Result, now: float) -> None:
        self._set(result=_encode(result), ended_at=now, cancelling=False)

    def runs(self) -> list[Run]:
        sql = "SELECT record FROM job_launches WHERE job = ? ORDER BY round, position"
        rows = self._journal.query(sql, (self.id,))
        return [msgspec.json.decode(record, type=Run) for (record,) in rows]

    def add_run(self, run: Run) -> None:
        sql = "INSERT OR IGNORE INTO job_launches VALUES (?, ?, ?, ?)"
        self._journal.execute(sql, (self.id, run.round, run.position, _encode(run)))

    def builds(self) -> list[Build]:
        sql = "SELECT record FROM job_builds WHERE job = ? ORDER BY id"
        rows = self._journal.query(sql, (self.id,))
        return [msgspec.json.decode(record, type=Build) for (record,) in rows]

    def add_build(self, build: Build) -> None:
        sql = "INSERT INTO job_builds (job, record) VALUES (?, ?)"
        self._journal.execute(sql, (self.id, _encode(build)))

    def problems(self) -> list[str]:
        """What its builds and runs failed with, in their own words."""
        found = {one.problem for one in self.builds()} | {one.problem for one in self.runs()}
        return sorted(filter(None, found))

    def forget_problems(self) -> None:
        """Give the commits that failed another chance. Samples stay."""
        for table in ("job_launches", "job_builds"):
            sql = f"DELETE FROM {table} WHERE job = ? AND json_extract(record, '$.problem') != ''"
            self._journal.execute(sql, (self.id,))

    def job_commits(self) -> JobCommits:
        return self.recall("course", JobCommits) or JobCommits(())

    def keep_job_commits(self, job_commits: JobCommits) -> None:
        self.remember("course", job_commits)

    def standings(self) -> dict[str, CommitStatus]:
        return self.recall("standings", dict[str, CommitStatus]) or {}

    def keep_standings(self, standings: dict[str, CommitStatus]) -> None:
        self.remember("standings", standings)

    def recall(self, name: str, record_type: type[T]) -> T | None:
        sql = "SELECT record FROM job_notes WHERE job = ? AND name = ?"
        record = self._journal.value(sql, (self.id, name))
        return None if record is None else msgspec.json.decode(record, type=record_type)

    def remember(self, name: str, record: object) -> None:
        sql = "INSERT OR REPLACE INTO job_notes VALUES (?, ?, ?)"
        self._journal.execute(sql, (self.id, name, _encode(record)))

    def _column(self, name: str) -> object:
        return self._journal.value(f"SELECT {name} FROM jobs WHERE id = ?", (self.id,))

    def _set(self, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE jobs SET {assignments} WHERE id = ?"
        self._journal.execute(sql, (*columns.values(), self.id))
