"""The reverse of an executed plan: only what it really changed, last step first."""

from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.clock import format_time
from perftriage.core.model.approval import Approval, ApprovalState, WriteProgress, WriteState
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write, WriteKind


class Undo(Struct, frozen=True):
    plan: Plan  # without steps when nothing can be reversed
    cannot: tuple[str, ...]  # a sentence for each thing that stays


def permanence(step: Write) -> str:
    """Why a step cannot be undone, or ""."""
    if step.kind is WriteKind.TRANSFER:
        return f"The transfer to {step.repo} cannot be undone: the old number is gone for good."
    if step.kind is WriteKind.CREATE_ISSUE:
        return f"An issue filed in {step.repo} can be closed, but not deleted."
    if step.kind is WriteKind.DELETE_COMMENT:
        return "A deleted comment cannot be restored."
    return ""


def latest_undoable(approvals: Sequence[Approval]) -> Approval | None:
    """The newest of an issue's approvals that changed something and has not been undone."""
    undone = {a.undoes for a in approvals if a.state is ApprovalState.DONE}
    for approval in reversed(approvals):
        changed = any(progress.state is WriteState.DONE for progress in approval.progress)
        if changed and approval.id not in undone and approval.plan.rule is not Rule.UNDO:
            return approval
    return None


def reverse(approval: Approval) -> Undo:
    done = [(step, p) for step, p in approval.steps() if p.state is WriteState.DONE]
    opposites = tuple(back for step, p in reversed(done) for back in _opposite(step, p))
    cannot = [sentence for step, p in done if (sentence := _what_stays(step, p))]
    plan = Plan(
        approval.key,
        approval.ref,
        Rule.UNDO,
        f"Undo {approval.plan.rule}, approved {format_time(approval.approved_at)}.",
        opposites,
        approval.plan.verdict,
        f"reverses entry {approval.id}",
    )
    return Undo(plan, tuple(dict.fromkeys(cannot)))


def _what_stays(step: Write, progress: WriteProgress) -> str:
    if step.kind is not WriteKind.COMMENT:
        return permanence(step)
    if progress.comment_id is None:
        return "A comment that was confirmed by hand stays; delete it on GitHub."
    return "Notifications that were sent cannot be recalled."


def _opposite(step: Write, progress: WriteProgress) -> list[Write]:
    target = step.target and (progress.target or step.target)
    match step.kind:
        case WriteKind.COMMENT if progress.comment_id:
            kind = WriteKind.DELETE_COMMENT
            return [Write(kind, target, step.text, comment_id=progress.comment_id)]
        case WriteKind.ADD_LABELS:
            return [Write(WriteKind.REMOVE_LABEL, target, names=(name,)) for name in progress.names]
        case WriteKind.REMOVE_LABEL:
            return [Write(WriteKind.ADD_LABELS, target, names=progress.names)]
        case WriteKind.ASSIGN:
            return [Write(WriteKind.UNASSIGN, target, names=progress.names)]
        case WriteKind.UNASSIGN:
            return [Write(WriteKind.ASSIGN, target, names=progress.names)]
        case WriteKind.CLOSE:
            return [Write(WriteKind.REOPEN, target)]
        case WriteKind.REOPEN:
            completed = progress.earlier_reason == CloseReason.COMPLETED
            reason = CloseReason.COMPLETED if completed else CloseReason.NOT_PLANNED
            return [Write(WriteKind.CLOSE, target, close_reason=reason)]
        case WriteKind.CREATE_ISSUE if progress.result:
            return [Write(WriteKind.CLOSE, close_reason=CloseReason.NOT_PLANNED)]
    return []
