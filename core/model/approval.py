"""An approved plan, and how far it has got. These types are stored in the journal."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, WatchKind, Write, WriteKind

WATCHED_AFTER_CLOSE = 30 * DAY


class ApprovalState(StrEnum):
    PENDING = "pending"  # nothing has been sent
    STARTED = "started"
    FAILED = "failed"  # until it is retried or given up
    UNKNOWN = "unknown"  # a person must say whether a write landed
    DONE = "done"
    SKIPPED = "skipped"  # an outcome, not a failure
    WITHDRAWN = "withdrawn"
    ABANDONED = "abandoned"

    @property
    def active(self) -> bool:
        return self in (ApprovalState.PENDING, ApprovalState.STARTED)

    @property
    def stuck(self) -> bool:
        return self in (ApprovalState.FAILED, ApprovalState.UNKNOWN)

    @property
    def ended(self) -> bool:
        return not self.active and not self.stuck


class WriteState(StrEnum):
    PENDING = "pending"
    SENT = "sent"  # recorded before the request leaves, so its outcome is not known
    DONE = "done"  # we changed something
    SKIPPED = "skipped"  # there was nothing for us to change, or no way to

    @property
    def ended(self) -> bool:
        return self in (WriteState.DONE, WriteState.SKIPPED)


class WriteProgress(Struct, frozen=True, omit_defaults=True):
    """How far one write has got."""

    state: WriteState = WriteState.PENDING
    note: str = ""
    at: float | None = None  # when it ended
    target: IssueRef | None = None  # where it really went
    names: tuple[str, ...] = ()  # the labels or people that it changes
    comment_id: int | None = None
    result: IssueRef | None = None  # the issue after a transfer, or the one that was filed
    earlier_reason: str = ""  # the issue's state_reason before a close or a reopening
    sent_at: float | None = None
    attempts: int = 0  # with an unclear outcome, since a person last asked
    timed_out: bool = False
    pauses: int = 0  # spent waiting for a transfer to settle
    put_back: bool = False  # its label was restored, because the plan stopped


class PlanEnding(Struct, frozen=True):
    """How a plan ends, once the executor has tidied up after it."""

    state: ApprovalState
    note: str


class Approval(Struct, frozen=True):
    id: int
    plan: Plan
    origin: str  # the API's address
    login: str
    by: str  # the account on this machine
    approved_at: float
    progress: tuple[WriteProgress, ...]  # one for each of the plan's writes
    was_open: bool = True
    undoes: int | None = None  # an approval's id
    state: ApprovalState = ApprovalState.PENDING
    note: str = ""  # why it is in that state
    ended_at: float | None = None
    ending: PlanEnding | None = None  # no more of its writes are sent
    token: str = ""  # names it in any journal, which `id` does not
    finished_elsewhere: bool = False  # skipped, as someone else closed or moved the issue

    @property
    def key(self) -> str:
        return self.plan.key

    @property
    def ref(self) -> IssueRef | None:
        """Where its issue is now, after any transfer or filing."""
        return next((p.result for p in reversed(self.progress) if p.result), self.plan.issue)

    @property
    def position(self) -> int | None:
        """The index of the first write that has not ended."""
        return next((i for i, p in enumerate(self.progress) if not p.state.ended), None)

    @property
    def steps_left(self) -> int:
        return sum(not progress.state.ended for progress in self.progress)

    @property
    def untouched(self) -> bool:
        """Whether none of its writes can have reached GitHub."""
        return all(progress.sent_at is None for progress in self.progress)

    def steps(self) -> Iterator[tuple[Write, WriteProgress]]:
        return zip(self.plan.steps, self.progress, strict=True)

    @property
    def outcome(self) -> str:
        """Its state for people."""
        return "finished" if self.finished_elsewhere and self.state.ended else self.state.value

    @property
    def is_given_up(self) -> bool:
        return self.ending is not None and self.ending.state is ApprovalState.ABANDONED

    def state_of(self, progress: WriteProgress) -> str:
        """A write's state for people. One that an ended plan never reached is not pending."""
        return "not sent" if self.state.ended and not progress.sent_at else progress.state

    def did(self, kind: WriteKind) -> WriteProgress | None:
        """The write of this kind that really changed something."""
        done = (p for write, p in self.steps() if write.kind is kind and p.state is WriteState.DONE)
        return next(done, None)

    @property
    def labels_owed(self) -> dict[int, tuple[str, ...]]:
        """By position, the labels that the issue would lack if the plan stopped here.

        Those are the ones it may have removed, and the ones it has yet to add after reopening.
        """
        if self.position is None or self.did(WriteKind.CLOSE) or self.did(WriteKind.TRANSFER):
            return {}
        reopened = any(w.kind is WriteKind.REOPEN and p.sent_at for w, p in self.steps())
        owed = {}
        for position, (write, progress) in enumerate(self.steps()):
            if write.target or progress.state is WriteState.SKIPPED:
                continue
            if write.kind is WriteKind.REMOVE_LABEL and progress.names and not self.plan.is_undo:
                owed[position] = progress.names
            elif write.kind is WriteKind.ADD_LABELS and reopened and not progress.state.ended:
                owed[position] = write.names
        return owed

    @property
    def labels_left_off(self) -> list[str]:
        return [name for names in self.labels_owed.values() for name in names]

    @property
    def closed_as_noise_at(self) -> float | None:
        """When it closed its issue as noise or as fixed. It is then watched for a lasting step."""
        plan, close = self.plan, self.did(WriteKind.CLOSE)
        if close and plan.watch:
            return None if plan.watch.kind is WatchKind.NONE else close.at
        # Whoever closes a known regression, or undoes a reopening, has already seen the step last.
        knowingly = plan.verdict is Verdict.REGRESSION or plan.is_undo
        not_planned = any(write.close_reason is CloseReason.NOT_PLANNED for write in plan.steps)
        as_noise = plan.rule.traits.closes_as_noise or (not_planned and not knowingly)
        return close.at if close and as_noise else None

    def retried(self) -> "Approval":
        """Resumed. A write in doubt is still looked for first, but waits for no person."""
        return self._resumed(attempts=0, timed_out=False)

    def confirmed(self, by: str, now: float) -> "Approval":
        """Resumed after the write in doubt, which a person has seen on GitHub."""
        return self._resumed(state=WriteState.DONE, note=f"{by} says that it landed.", at=now)

    def called_off(self, note: str, now: float) -> "Approval":
        state = ApprovalState.WITHDRAWN if self.untouched else ApprovalState.ABANDONED
        return replace(self, state=state, note=f"{self.note} {note}".strip(), ended_at=now)

    def given_up(self, note: str) -> "Approval":
        """Resumed only to put its labels back."""
        ending = PlanEnding(ApprovalState.ABANDONED, note)
        return replace(self, state=ApprovalState.STARTED, note=note, ending=ending)

    def _resumed(self, **changes: object) -> "Approval":
        progress, position = list(self.progress), self.position or 0
        progress[position] = replace(progress[position], **changes)
        return replace(self, state=ApprovalState.STARTED, note="", progress=tuple(progress))


class Permissions(Struct, frozen=True):
    triage: bool  # label, assign and close
    push: bool  # transfer, too
