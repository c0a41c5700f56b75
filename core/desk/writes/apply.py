"""A run of the outbox's executor, with the lock that it needs and what it tells the cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.actions.outbox.executor import Executor
from perftriage.core.actions.outbox.filings import Filings
from perftriage.core.actions.outbox.handlers import GitHubAccess
from perftriage.core.actions.outbox.plan_runner import RunContext
from perftriage.core.actions.outbox.rate_limit import Throttle, WriteLimits
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.sources.history_health import stored_series_note
from perftriage.core.desk.team.outbox_holds import OutboxHolds
from perftriage.core.desk.writes.outbox import OutboxStatus, check_writable, lock_path, status
from perftriage.core.desk.writes.recheck import Recheck
from perftriage.core.errors import OfflineError, ServiceError
from perftriage.core.github.client import GitHub
from perftriage.core.github.writer import Writer
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.issue import Issue
from perftriage.core.store import facts, histories, issues, outbox

_LOCK_POLL_SECONDS = 0.5
_LOCK_POLLS_IN_BACKGROUND = 6
_OFFLINE_PAUSES = (10.0, 30.0, 60.0, 300.0, 600.0)


class ApplyResult(Struct, frozen=True):
    # What was in the outbox during the run, as it stands now. A plan that is held says why.
    approvals: tuple[Approval, ...]
    problem: str = ""  # what stopped the run early

    @property
    def complete(self) -> bool:
        return all(approval.state.ended for approval in self.approvals)


def apply(
    desk: Desk, on_progress: Callable[[OutboxStatus], None] = lambda status: None
) -> ApplyResult:
    """Retry what failed and execute the rest, here. Waits for any other executor to finish."""
    check_writable(desk)
    with desk.journal.transaction():
        for approval in outbox.unfinished(desk.journal):
            if approval.state is ApprovalState.FAILED:
                outbox.save(desk.journal, approval.retried())
    return execute(desk, lambda: on_progress(status(desk)))


def connect_outbox(desk: Desk) -> tuple[GitHub, Writer]:
    """Opens a reader and a writer on one token, so the login checked is the one that writes."""
    session = desk.github_session(writable=not desk.read_only)
    return GitHub(session, desk.cache), Writer(session)


def execute(desk: Desk, on_progress: Callable[[], None]) -> ApplyResult:
    with inputs.open_sources(desk) as sources:
        run = _Run(desk, Recheck(desk, sources), on_progress)
        run.until_idle(lock_polls=None, offline_pauses=())
    return run.outcome()


def execute_in_background(desk: Desk) -> None:
    """Leaves the work to an executor that is running already, and sits out a lost network."""
    with inputs.open_sources(desk) as sources:
        run = _Run(desk, Recheck(desk, sources), lambda: None)
        run.until_idle(_LOCK_POLLS_IN_BACKGROUND, _OFFLINE_PAUSES)
    if problem := run.outcome().problem:
        raise ServiceError(problem)


class _Run:
    def __init__(self, desk: Desk, recheck: Recheck, on_progress: Callable[[], None]) -> None:
        self._desk, self._on_progress = desk, on_progress
        settings = desk.settings.github
        pace = WriteLimits(settings.writes_per_minute, settings.writes_per_hour)
        self._throttle = Throttle(desk.journal, desk.clock, pace, on_progress)
        github, writer = connect_outbox(desk)
        access = GitHubAccess(github, writer, Filings(github, desk.cache, audit.origin(desk)))
        observe = partial(_observe, desk)
        context = RunContext(
            desk.journal,
            desk.clock,
            access,
            self._throttle,
            recheck,
            observe,
            close_note=partial(stored_series_note, desk),
        )
        self._holds = OutboxHolds(desk)
        self._executor = Executor(context, audit.origin(desk), on_progress, self._holds.may_begin)
        self._ids = {approval.id for approval in audit.unfinished(desk)}
        self._problem = ""

    def until_idle(self, lock_polls: int | None, offline_pauses: Sequence[float]) -> None:
        with suppress(Timeout):
            while True:
                with self._locked(lock_polls):
                    self._drain(list(offline_pauses))
                # Asked after unlocking: whoever approved meanwhile left the work to us.
                if self._problem or not self._executor.has_work():
                    return

    def outcome(self) -> ApplyResult:
        seen = {n: outbox.get(self._desk.journal, n) for n in self._ids | self._executor.handled}
        seen |= {approval.id: approval for approval in self._left()}
        return ApplyResult(tuple(seen[n] for n in sorted(seen)), self._problem)

    def _left(self) -> Iterator[Approval]:
        for approval in audit.unfinished(self._desk):
            active = approval.state.active
            yield replace(approval, note=self._executor.why_held(approval)) if active else approval

    def _drain(self, offline_pauses: list[float]) -> None:
        while True:
            try:
                return self._executor.drain()
            except ServiceError as error:
                was_working = isinstance(error, OfflineError) and self._executor.handled
                if not (was_working and offline_pauses):
                    self._problem = str(error)
                    return None
                self._throttle.sleep_until(self._desk.clock.now() + offline_pauses.pop(0))

    @contextmanager
    def _locked(self, polls: int | None) -> Iterator[None]:
        """The operating system drops this lock with the process, however it dies."""
        lock = FileLock(lock_path(self._desk), timeout=_LOCK_POLL_SECONDS)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                if polls is not None and (polls := polls - 1) <= 0:
                    raise
                self._on_progress()
        try:
            outbox.note_run(self._desk.journal, began=True)
            self._on_progress()
            yield
            self._holds.end()
            refresh(self._desk)
            held = (f"{a.key}: {a.note}" for a in self._left() if a.state.active and a.note)
            problem = self._problem or next(held, "")
            outbox.note_run(self._desk.journal, began=False, problem=problem)
        finally:
            lock.release()


def _observe(desk: Desk, approval: Approval, issue: Issue) -> None:
    """Bring the cache up to date with GitHub, so that the queue is right without a sync."""
    if approval.plan.issue and issue.key != str(approval.plan.issue):
        _carry_over(desk, approval.key, issue)
        inputs.amend_issue(desk, approval.key, is_open=False, labels=issue.labels)
    inputs.amend_issue(
        desk,
        issue.key,
        title=issue.title,
        body=issue.body,
        is_open=issue.is_open,
        state_reason=issue.state_reason,
        locked=issue.locked,
        labels=issue.labels,
        assignees=issue.assignees,
        comments=issue.comments,
        comment_count=issue.comment_count,
    )
    refresh(desk)


def _carry_over(desk: Desk, old_key: str, moved: Issue) -> None:
    """Store it under its new number, so that its duplicates still find their lead."""
    journal = desk.journal
    with journal.transaction():
        if picked := facts.PICKED_RANGES.get(journal, old_key):
            facts.PICKED_RANGES.put(journal, moved.key, picked)
        if (joined_to := facts.GROUPINGS.get(journal, old_key)) is not None:
            facts.GROUPINGS.put(journal, moved.key, joined_to)
    scope = issues.scope_of(desk.cache, old_key)
    if scope and not issues.scope_of(desk.cache, moved.key):
        inputs.store_issue(desk, moved, scope)
        inputs.store_histories(desk, moved.key, histories.histories_of(desk.cache, old_key))
