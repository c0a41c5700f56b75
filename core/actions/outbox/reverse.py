"""The reverse of an executed plan: only what it really changed, last step first."""

from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.clock import format_time
from perftriage.core.model.approval import Approval, ApprovalState, Progress, StepState
from perftriage.core.model.plan import CloseReason, Plan, Rule, Step, StepKind


class Undo(Struct, frozen=True):
    plan: Plan  # without steps when nothing can be reversed
    cannot: tuple[str, ...]  # a sentence for each thing that stays


def permanence(step: Step) -> str:
    """Why a step cannot be undone, or ""."""
    if step.kind is StepKind.TRANSFER:
        return f"The transfer to {step.repo} cannot be undone: the old number is gone for good."
    if step.kind is StepKind.CREATE_ISSUE:
        return f"An issue filed in {step.repo} can be closed, but not deleted."
    if step.kind is StepKind.DELETE_COMMENT:
        return "A deleted comment cannot be restored."
    return ""


def latest_undoable(approvals: Sequence[Approval]) -> Approval | None:
    """The newest of an issue's approvals that changed something and has not been undone."""
    undone = {a.undoes for a in approvals if a.state is ApprovalState.DONE}
    for approval in reversed(approvals):
        changed = any(progress.state is StepState.DONE for progress in approval.progress)
        if changed and approval.id not in undone and approval.plan.rule is not Rule.UNDO:
            return approval
    return None


def reverse(approval: Approval) -> Undo:
    done = [(step, p) for step, p in approval.steps() if p.state is StepState.DONE]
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


def _what_stays(step: Step, progress: Progress) -> str:
    if step.kind is not StepKind.COMMENT:
        return permanence(step)
    if progress.comment_id is None:
        return "A comment that was confirmed by hand stays; delete it on GitHub."
    return "Notifications that were sent cannot be recalled."


def _opposite(step: Step, progress: Progress) -> list[Step]:
    target = step.target and (progress.target or step.target)
    match step.kind:
        case StepKind.COMMENT if progress.comment_id:
            kind = StepKind.DELETE_COMMENT
            return [Step(kind, target, step.text, comment_id=progress.comment_id)]
        case StepKind.ADD_LABELS:
            return [Step(StepKind.REMOVE_LABEL, target, names=(name,)) for name in progress.names]
        case StepKind.REMOVE_LABEL:
            return [Step(StepKind.ADD_LABELS, target, names=progress.names)]
        case StepKind.ASSIGN:
            return [Step(StepKind.UNASSIGN, target, names=progress.names)]
        case StepKind.UNASSIGN:
            return [Step(StepKind.ASSIGN, target, names=progress.names)]
        case StepKind.CLOSE:
            return [Step(StepKind.REOPEN, target)]
        case StepKind.REOPEN:
            completed = progress.earlier_reason == CloseReason.COMPLETED
            reason = CloseReason.COMPLETED if completed else CloseReason.NOT_PLANNED
            return [Step(StepKind.CLOSE, target, close_reason=reason)]
        case StepKind.CREATE_ISSUE if progress.result:
            return [Step(StepKind.CLOSE, close_reason=CloseReason.NOT_PLANNED)]
    return []
