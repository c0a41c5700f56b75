"""Everything that the console shows of the stores at one moment. No network, no numpy."""

from collections.abc import Callable, Mapping
from functools import cache

from msgspec import Struct

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.investigation.status import InvestigationStatus, investigation_status
from perftriage.core.desk.issues.queue import Queue, glimpse_queue, load_queue, sync_status
from perftriage.core.desk.issues.refresh import lacks_ranges
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources.history_health import HistoryHealth, history_health
from perftriage.core.desk.team.status import held_issues, last_exchange
from perftriage.core.desk.writes.outbox import OutboxStatus, status
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.job import Job, JobState
from perftriage.core.model.plan import WriteKind
from perftriage.core.model.team import RecordStatus
from perftriage.core.store.notes import SyncStatus


class Snapshot(Struct, frozen=True):
    queue: Queue = Queue()
    sync: SyncStatus = SyncStatus()
    jobs: tuple[Job, ...] = ()
    outbox: OutboxStatus = OutboxStatus()
    approvals: Mapping[str, ApprovalState] = {}  # of each issue's latest approval
    histories: HistoryHealth = HistoryHealth()
    investigation: InvestigationStatus | None = None  # the latest
    lacks_ranges: bool = False  # grouping had to do without some commits
    record: RecordStatus = RecordStatus()
    held: Mapping[str, str] = {}  # the issues that colleagues are measuring, and who
    taken_at: float = 0.0

    @property
    def running_investigation(self) -> InvestigationStatus | None:
        latest = self.investigation
        return latest if latest and latest.state is JobState.RUNNING else None

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.state is JobState.RUNNING]

    @property
    def stuck(self) -> int:
        return self.outbox.failed + self.outbox.needs_person

    @property
    def is_busy(self) -> bool:
        return self.outbox.running or bool(self.running_jobs or self.running_investigation)

    def is_approved(self, key: str) -> bool:
        """Whether the issue has a plan in the outbox."""
        return key in self.approvals and not self.approvals[key].ended

    def is_decided(self, key: str) -> bool:
        """Whether a person has staged its close, or approved a plan for it."""
        staged = self.queue.staged.get(key)
        return self.is_approved(key) or bool(staged and staged.has(WriteKind.CLOSE))


def load_snapshot(desk: Desk, scope: str, known: Snapshot | None = None) -> Snapshot:
    return _around(desk, scope, lambda: load_queue(desk, scope, known.queue if known else None))


def glimpse_snapshot(desk: Desk, scope: str) -> Snapshot:
    """Enough for the first frame."""
    return _around(desk, scope, lambda: glimpse_queue(desk, scope))


def _around(desk: Desk, scope: str, read_queue: Callable[[], Queue]) -> Snapshot:
    """Work is read before its results, so that what is said to have ended shows them all."""
    read_jobs = cache(lambda: tuple(list_jobs(desk)))
    return Snapshot(
        investigation=investigation_status(desk, read_jobs),
        jobs=read_jobs(),
        sync=sync_status(desk, scope),
        outbox=status(desk),
        approvals=audit.states(desk),
        queue=read_queue(),
        histories=history_health(desk, scope),
        lacks_ranges=lacks_ranges(desk),
        record=last_exchange(desk),
        held=held_issues(desk),
        taken_at=desk.clock.now(),
    )
