"""Taking one approval as far as it can go now.

Every write reads before it writes, and is recorded as sent before its request leaves. So whenever
a run dies, the next one knows which write is in doubt, and looks for it before anything else.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from perftriage.core.actions.outbox.conflicts import (
    finished_elsewhere,
    interference,
    read_other_thread,
    read_thread,
)
from perftriage.core.actions.outbox.handlers import HANDLERS, GitHubAccess, WriteHandler
from perftriage.core.actions.outbox.preconditions import missing_right, repos_needing_rights
from perftriage.core.actions.outbox.rate_limit import Throttle
from perftriage.core.actions.outbox.unlisted_writes import keep_oldest_comment, restore_labels
from perftriage.core.actions.plans import among
from perftriage.core.clock import Clock
from perftriage.core.errors import NotFoundError, ServiceError
from perftriage.core.github.errors import RefusedError, TimedOutError, UnclearError
from perftriage.core.model.approval import (
    Approval,
    ApprovalState,
    PlanEnding,
    WriteProgress,
    WriteState,
)
from perftriage.core.model.issue import Issue
from perftriage.core.model.plan import Plan, Write, WriteKind
from perftriage.core.store import outbox
from perftriage.core.store.journal import Journal
from perftriage.core.text import counted

SETTLE_SECONDS = 20.0  # twice the time after which GitHub stops a request
_TRANSFER_PAUSES = (2.0, 4.0, 8.0, 16.0, 30.0)
_MOST_ATTEMPTS = 3
_NO_ISSUE_YET = Issue("", "", "")
_SETBACKS = (RefusedError, NotFoundError, UnclearError)  # these stop one plan, not the run
T = TypeVar("T")


class RunContext(NamedTuple):
    journal: Journal
    clock: Clock
    access: GitHubAccess
    throttle: Throttle
    recheck: Callable[[Plan], str]  # why the newest assessment is against the plan, or ""
    observe: Callable[[Approval, Issue], None]  # is told how a plan left its issue
    close_note: Callable[[str], str]  # what the audit log should say of this issue's close, or ""


class _Stop(Exception):
    def __init__(self, state: ApprovalState, note: str) -> None:
        super().__init__(note)
        self.state = state


class _Unsettled(Exception):
    """The issue cannot be read or written just after our transfer, which may pass."""


class _Withdrawn(Exception):
    pass


def _persist(attempt: Callable[[], T]) -> T:
    """For an attempt that reads before it writes, and so is safe to repeat."""
    for _ in range(_MOST_ATTEMPTS - 1):
        with suppress(*_SETBACKS):
            return attempt()
    return attempt()


class PlanRunner:
    def __init__(self, context: RunContext, approval: Approval, objection: str) -> None:
        """An `objection` skips the plan, once any write in doubt has been looked for."""
        self._context = context
        self._objection = objection
        self._github = context.access.github
        self._approval = approval
        self._rechecked = self._rights_checked = False
        self._refusal = ""  # of the current write's last attempt
        self._trouble = ""  # why the last write of this run had no clear outcome
        self._look_again_at: float | None = None

    def run(self) -> float | None:
        """When to come back, if a write may yet land. Raises what would stop every plan."""
        try:
            self._run_to_an_end()
        except _Withdrawn:
            return None
        return self._look_again_at

    def _run_to_an_end(self) -> None:
        try:
            if ending := self._approval.ending:
                self._resume_ending(ending)
            else:
                self._take_steps()
        except _Stop as stop:
            self._stop(stop.state, str(stop))
        except _SETBACKS as error:
            self._stop(ApprovalState.FAILED, str(error))

    def _take_steps(self) -> None:
        for position, progress in enumerate(self._approval.progress):
            if progress.put_back:
                self._save(position, WriteProgress())
        while (current := self._approval.position) is not None:
            try:
                self._advance(current)
            except _Unsettled as trouble:
                self._await_transfer(current, str(trouble))
            if self._look_again_at:
                return
        self._end(ApprovalState.DONE, "", self._delete_surplus_comments())

    def _resume_ending(self, ending: PlanEnding) -> None:
        """A write in doubt may still land, and what is to be put back depends on it."""
        position = self._approval.position
        if position is not None and (sent := self._approval.progress[position]).sent_at:
            if 0 <= self._context.clock.now() - sent.sent_at < SETTLE_SECONDS:
                self._look_again_at = sent.sent_at + SETTLE_SECONDS
                return
            with suppress(_Stop, _Unsettled, *_SETBACKS):
                handler = self._handler(self._approval.plan.steps[position], self._read_own_issue())
                if handler and (outcome := handler.landed(sent)):
                    self._record(position, outcome, handler)
        self._stop(ending.state, ending.note)

    def _stop(self, state: ApprovalState, why: str) -> None:
        if not self._approval.ending and self._is_finished_elsewhere():
            why = why if state is ApprovalState.SKIPPED else "Someone closed or moved it."
            state = ApprovalState.SKIPPED
            self._approval = replace(self._approval, finished_elsewhere=True)
        if state.ended:
            ending = PlanEnding(state, why)
            self._store(replace(self._approval, state=ApprovalState.STARTED, ending=ending))
        notes, issue = [why], None
        try:
            if state is not ApprovalState.UNKNOWN:
                notes.append(self._put_labels_back())
            if state.ended:
                issue = self._delete_surplus_comments()
        except _SETBACKS as error:
            if state.ended:  # it stays in the outbox, so that the next run tries again
                notes.append(str(error))
            state = ApprovalState.FAILED
            if names := self._approval.labels_left_off:
                notes.append(f"The label {', '.join(names)} is still off.")
        made = sum(progress.state is WriteState.DONE for progress in self._approval.progress)
        if made and state is ApprovalState.SKIPPED and not self._approval.finished_elsewhere:
            notes.append(f"{counted(made, 'write')} had been made; see `undo`.")
        self._end(state, " ".join(filter(None, notes)), issue)
        if state is ApprovalState.SKIPPED and self._approval.did(WriteKind.TRANSFER):
            self._observe()  # the rest of a hand-over is proposed only once this one has ended

    def _is_finished_elsewhere(self) -> bool:
        with suppress(*_SETBACKS):
            if ref := self._approval.ref:
                return finished_elsewhere(self._approval, self._github.issue(ref))
        return False

    def _transfer(self) -> WriteProgress | None:
        return next((p for s, p in self._approval.steps() if s.kind is WriteKind.TRANSFER), None)

    def _may_be_settling(self) -> bool:
        transfer = self._transfer()
        return transfer is not None and transfer.sent_at is not None

    def _await_transfer(self, position: int, trouble: str) -> None:
        """Pause, and at last fail: a skip would end the plan with nobody told of the move."""
        progress = self._approval.progress[position]
        if progress.pauses >= len(_TRANSFER_PAUSES):
            self._save(position, replace(progress, pauses=0))
            raise _Stop(ApprovalState.FAILED, f"The plan stopped after its transfer. {trouble}")
        self._save(position, replace(progress, pauses=progress.pauses + 1))
        self._look_again_at = self._context.clock.now() + _TRANSFER_PAUSES[progress.pauses]

    def _check_transfer_rights(self) -> None:
        """Before the first write, since rights can be lost after the approval."""
        plan, transfer = self._approval.plan, self._transfer()
        if self._rights_checked or transfer is None or transfer.state.ended:
            return
        rights = {repo: self._github.permissions(repo) for repo in repos_needing_rights(plan)}
        if why := missing_right(plan, rights):
            raise _Stop(ApprovalState.FAILED, why)
        self._rights_checked = True

    def _put_labels_back(self) -> str:
        """Without `untriaged`, an open issue would be on nobody's list. Says what it did."""
        access, throttle = self._context.access, self._context.throttle
        if not (names := _persist(partial(restore_labels, access, throttle, self._approval))):
            return ""
        for position, own in self._approval.labels_owed.items():
            progress = self._approval.progress[position]
            if self._approval.plan.steps[position].kind is WriteKind.ADD_LABELS:
                added = WriteProgress(WriteState.DONE, names=among(own, names))
                self._record(position, replace(added, sent_at=self._context.clock.now()))
            else:
                restored = replace(progress, state=WriteState.SKIPPED, note="", put_back=True)
                self._save(position, restored)
        return f"The label {', '.join(names)} was put back."

    def _delete_surplus_comments(self) -> Issue | None:
        """Returns the plan's issue, if it has just read that."""
        tidy = partial(keep_oldest_comment, self._context.access, self._context.throttle)
        own = None
        for position, (write, progress) in enumerate(self._approval.steps()):
            if write.kind is WriteKind.COMMENT and (progress.sent_at or progress.at):
                outcome, thread = _persist(partial(tidy, self._approval, position))
                if outcome != progress:
                    self._save(position, outcome)
                own = own if write.target else thread
        return own

    def _advance(self, position: int) -> None:
        write, earlier = self._approval.plan.steps[position], self._approval.progress[position]
        in_doubt = earlier.state is WriteState.SENT
        if not in_doubt:
            # First the waiting, so that what is read next is still true when the write goes.
            self._context.throttle.await_turn(1 if position else len(self._approval.progress))
        objection = "" if in_doubt else self._objection or self._recheck(write)
        if not (in_doubt or objection):
            self._check_transfer_rights()
        issue = self._read_own_issue()
        handler = self._handler(write, issue)
        if handler and earlier.sent_at is not None and (outcome := handler.landed(earlier)):
            self._record(position, outcome, handler)
        elif handler and in_doubt:
            self._weigh_doubt(position, handler)
        elif issue.locked and self._may_be_settling():
            raise _Unsettled(f"{issue.key} is locked. Unlock it on GitHub.")
        elif why := (self._approval.ref and interference(self._approval, issue)) or objection:
            raise _Stop(ApprovalState.SKIPPED, why)
        elif handler:
            self._attempt(position, handler)
        else:
            self._record(
                position, WriteProgress(WriteState.SKIPPED, f"{write.target} was not found.")
            )

    def _recheck(self, write: Write) -> str:
        if self._rechecked and write.kind not in (WriteKind.CLOSE, WriteKind.TRANSFER):
            return ""
        why = self._context.recheck(self._approval.plan)
        self._rechecked = not why
        return why and f"A newer assessment is against it: {why}."

    def _read_own_issue(self) -> Issue:
        if (ref := self._approval.ref) is None:
            return _NO_ISSUE_YET
        try:
            return read_thread(self._github, ref)
        except NotFoundError as error:
            if self._may_be_settling():
                raise _Unsettled(str(error)) from None
            if ref != self._approval.plan.issue:
                raise  # we have just put it there, so it is worth another try
            self._github.repository(ref.repo)  # a token that lost its access is a failure
            raise _Stop(ApprovalState.SKIPPED, "It was deleted, or moved out of sight.") from None

    def _handler(self, write: Write, own: Issue) -> WriteHandler | None:
        """The write's handler. None when it aims at another issue, and that one is gone."""
        try:
            target = read_other_thread(self._github, write.target) if write.target else own
        except NotFoundError:
            return None
        return HANDLERS[write.kind](self._context.access, self._approval, write, target)

    def _weigh_doubt(self, position: int, handler: WriteHandler) -> None:
        """The write was sent, and does not show."""
        progress = self._approval.progress[position]
        now = self._context.clock.now()
        if (progress.sent_at or 0) > now:  # the clock was set back, so the wait starts again
            progress = replace(progress, sent_at=now)
            self._save(position, progress)
        settled_at = (progress.sent_at or 0) + SETTLE_SECONDS
        may_double = progress.timed_out and not handler.repeatable
        if self._trouble and progress.attempts >= _MOST_ATTEMPTS and not may_double:
            raise _Stop(ApprovalState.FAILED, f"{progress.attempts} tries failed. {self._trouble}")
        if now < settled_at:
            self._look_again_at = settled_at
        elif may_double:
            raise _Stop(ApprovalState.UNKNOWN, "A write timed out and has not appeared on GitHub.")
        else:
            self._save(position, replace(progress, state=WriteState.PENDING))

    def _attempt(self, position: int, handler: WriteHandler) -> None:
        intent = handler.prepare()
        if handler.write.kind is WriteKind.CLOSE and not intent.note:
            intent = replace(intent, note=self._context.close_note(self._approval.key))
        if intent.state.ended:
            self._record(position, intent, handler)
        elif self._refusal and handler.write.target and handler.issue.locked:
            self._record(
                position, WriteProgress(WriteState.SKIPPED, f"{handler.ref} is locked."), handler
            )
        elif self._refusal and not handler.write.target and self._approval.did(WriteKind.TRANSFER):
            raise _Unsettled(self._refusal)
        elif self._refusal:
            raise _Stop(ApprovalState.FAILED, self._refusal)
        else:
            self._send(position, handler, intent)

    def _send(self, position: int, handler: WriteHandler, intent: WriteProgress) -> None:
        clock, earlier = self._context.clock, self._approval.progress[position]
        intent = replace(intent, sent_at=clock.now(), attempts=earlier.attempts + 1)
        self._save(position, intent)
        try:
            with self._context.throttle.counted():
                outcome = handler.send(intent)
        except UnclearError as error:
            self._trouble = str(error)
            timed_out = isinstance(error, TimedOutError)
            self._save(position, replace(intent, sent_at=clock.now(), timed_out=timed_out))
        except (RefusedError, NotFoundError) as error:
            # Read once more before failing: the issue may just have moved, or lost that label.
            self._refusal = str(error)
            self._save(position, earlier)
        except ServiceError:
            self._save(position, earlier)
            raise
        else:
            self._record(position, outcome, handler)

    def _record(
        self, position: int, outcome: WriteProgress, handler: WriteHandler | None = None
    ) -> None:
        target = handler and (handler.ref if handler.write.target else self._approval.ref)
        self._refusal = self._trouble = ""
        self._save(position, replace(outcome, target=target, at=self._context.clock.now()))

    def _save(self, position: int, progress: WriteProgress) -> None:
        writes = list(self._approval.progress)
        writes[position] = progress
        self._store(replace(self._approval, state=ApprovalState.STARTED, progress=tuple(writes)))

    def _end(self, state: ApprovalState, note: str, just_read: Issue | None) -> None:
        # Observed first: once the approval has ended, no later run would come back to it.
        self._observe(just_read)
        ended_at = self._context.clock.now() if state.ended else None
        self._store(replace(self._approval, state=state, note=note, ended_at=ended_at))

    def _observe(self, just_read: Issue | None = None) -> None:
        with suppress(*_SETBACKS):  # the next sync will catch up
            if ref := self._approval.ref:
                self._context.observe(self._approval, just_read or read_thread(self._github, ref))

    def _store(self, approval: Approval) -> None:
        journal = self._context.journal
        with journal.transaction():
            if not outbox.get(journal, approval.id).state.active:
                raise _Withdrawn
            self._approval = outbox.save(journal, approval)
