"""The reverse of an executed plan: only what it really changed, last write first."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.actions.outbox.handlers import HANDLERS
from perftriage.core.clock import format_time
from perftriage.core.model.approval import Approval, ApprovalState, WriteProgress, WriteState
from perftriage.core.model.plan import Plan, Rule, Write


class Undo(Struct, frozen=True):
    plan: Plan  # without writes when nothing can be reversed
    cannot: tuple[str, ...]  # a sentence for each thing that stays


def latest_undoable(approvals: Sequence[Approval]) -> Approval | None:
    """The newest of an issue's approvals that changed something and has not been undone."""
    undone = {a.undoes for a in approvals if a.state is ApprovalState.DONE}
    for approval in reversed(approvals):
        changed = any(progress.state is WriteState.DONE for progress in approval.progress)
        if changed and approval.id not in undone and not approval.plan.is_undo:
            return approval
    return None


def reverse(approval: Approval) -> Undo:
    done = [(write, p) for write, p in approval.steps() if p.state is WriteState.DONE]
    opposites = tuple(back for write, p in reversed(done) for back in _inverse(write, p))
    cannot = [
        sentence for write, p in done if (sentence := HANDLERS[write.kind].what_stays(write, p))
    ]
    plan = Plan(
        approval.key,
        approval.ref,
        Rule.UNDO,
        f'Undo "{approval.plan.rule.traits.title}", approved {format_time(approval.approved_at)}.',
        opposites,
        approval.plan.verdict,
        f"reverses entry {approval.id}",
    )
    return Undo(plan, tuple(dict.fromkeys(cannot)))


def _inverse(write: Write, done: WriteProgress) -> list[Write]:
    target = write.target and (done.target or write.target)  # where it really went
    return HANDLERS[write.kind].inverse(replace(write, target=target), done)
