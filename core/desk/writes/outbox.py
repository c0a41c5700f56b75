"""Executing the outbox, watching it, and answering it. Watching imports nothing heavy."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.background import Task, spawn
from perftriage.core.desk.issues.numbers import keys_of
from perftriage.core.errors import InputError
from perftriage.core.github.errors import ReadOnlyError
from perftriage.core.locks import is_locked
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.store import outbox


class OutboxStatus(Struct, frozen=True):
    """Counts of plans. Done and skipped count from when the outbox was last idle."""

    pending: int = 0
    done: int = 0
    skipped: int = 0
    failed: int = 0
    needs_person: int = 0
    running: bool = False
    waiting_until: float | None = None  # for a rate limit, or to look again for a lost write
    problem: str = ""  # why the last run stopped with plans pending

    @property
    def left(self) -> int:
        return self.pending + self.failed + self.needs_person


class Answer(StrEnum):
    LANDED = "landed"  # the write in doubt is on GitHub; go on after it
    RETRY = "retry"  # send the failed or unknown write again, unless it shows by now
    GIVE_UP = "give up"


def lock_path(desk: Desk) -> Path:
    return desk.home.journal.with_name("outbox.lock")


def status(desk: Desk) -> OutboxStatus:
    counts, executor = outbox.counts(desk.journal), outbox.executor(desk.journal)
    pending = counts[ApprovalState.PENDING] + counts[ApprovalState.STARTED]
    running = bool(executor.began) and is_locked(lock_path(desk))
    waiting = running and executor.waiting_until > desk.clock.now()
    return OutboxStatus(
        pending,
        counts[ApprovalState.DONE],
        counts[ApprovalState.SKIPPED],
        counts[ApprovalState.FAILED],
        counts[ApprovalState.UNKNOWN],
        running,
        executor.waiting_until if waiting else None,
        executor.problem if pending else "",
    )


def start(desk: Desk) -> None:
    """Execute in a process that outlives the terminal. Safe to call while one is running."""
    check_writable(desk)
    spawn(desk, Task.OUTBOX, log="outbox")


def answer(desk: Desk, key: str, word: Answer) -> Approval:
    """Settle a plan that failed or is in doubt. Call `start` or `apply` afterwards."""
    now = desk.clock.now()
    with desk.journal.transaction():
        approval = _answerable(desk, key, word)
        if word is Answer.GIVE_UP:
            return outbox.save(desk.journal, _give_up(desk, approval))
        if word is Answer.LANDED:
            return outbox.save(desk.journal, approval.confirmed(desk.user, now))
        return outbox.save(desk.journal, approval.retried())


def _give_up(desk: Desk, approval: Approval) -> Approval:
    """It stays until its labels are back, unless that has failed too, or cannot be tried."""
    in_vain = approval.origin != audit.origin(desk) or (
        approval.is_given_up and approval.state.stuck
    )
    note = f"{audit.known_login(desk) or 'A triager'} gave up."  # the summary may repeat it
    if in_vain or not approval.labels_left_off:
        return approval.called_off(f"{note} {left_off(approval)}".rstrip(), desk.clock.now())
    if approval.is_given_up:
        return approval
    return approval.given_up(f"{approval.note} {note}".strip())


def left_off(approval: Approval) -> str:
    """A warning for whoever gives up a plan that has taken its issue off everyone's list, or ""."""
    names = approval.labels_left_off
    return f"The label {', '.join(names)} is still off; add it on GitHub." if names else ""


def _answerable(desk: Desk, key: str, word: Answer) -> Approval:
    names = reversed(keys_of(desk, key))
    for approval in (a for name in names for a in outbox.unfinished_of_issue(desk.journal, name)):
        if approval.state is ApprovalState.UNKNOWN:
            return approval
        # A plan that is being executed has a write in flight, whose outcome must be recorded.
        at_rest = approval.state.stuck or approval.untouched or not is_locked(lock_path(desk))
        if word is Answer.GIVE_UP and at_rest:
            return approval
        if approval.state is ApprovalState.FAILED and word is Answer.RETRY:
            return approval
    raise InputError(f"No plan for {key} waits for that answer. See `perftriage log`.")


def check_writable(desk: Desk) -> None:
    if desk.read_only:
        raise ReadOnlyError
