"""Undo, for the console and the command line: withdraw an approval, or reverse what it did.

The reverse is a plan like any other, and needs approval.
"""

from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.actions.outbox.reverse import Undo, latest_undoable, reverse
from perftriage.core.clock import format_time
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import parse_reference
from perftriage.core.desk.writes.approve import withdraw
from perftriage.core.desk.writes.stage import unstage
from perftriage.core.errors import InputError
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.plan import Plan
from perftriage.core.store import outbox
from perftriage.core.store.facts import STAGED
from perftriage.core.text import counted

_MOST_REMARKS = 3


class Withdrawal(Struct, frozen=True):
    """An approval that left the outbox before anything was sent."""

    plan: Plan


def undo(desk: Desk, key: str, approval_id: int | None = None) -> Withdrawal | Undo:
    """Withdraw the issue's waiting approval, or else give the reverse of its latest plan.

    With `approval_id`, it acts on that approval or refuses.
    """
    with desk.journal.transaction():
        for waiting in outbox.unfinished_of_issue(desk.journal, key)[-1:]:
            # Undoing twice must not take back the first undo; pointing at that undo does.
            meant = waiting.id == approval_id if approval_id else not waiting.plan.is_undo
            if meant and (plan := withdraw(desk, key)):
                return Withdrawal(plan)
    return undo_plan(desk, key, approval_id)


def unstage_or_undo(desk: Desk, keys: Sequence[str]) -> str:
    """Unstage the issues' plans; if none is staged, undo their approvals. Says what it did."""
    if unstaged := unstage(desk, keys):
        return f"Unstaged {counted(unstaged, 'issue')}."
    return stage_undo(desk, keys)


def stage_undo(desk: Desk, keys: Sequence[str], approval_id: int | None = None) -> str:
    """Undo each issue, leaving any reverse staged for Review. Says what it did."""
    withdrawn = staged = 0
    remarks: list[str] = []
    for key in keys:
        try:
            outcome = undo(desk, key, approval_id)
            if isinstance(outcome, Withdrawal):
                withdrawn += 1
                continue
            if outcome.plan.steps:
                _stage(desk, outcome.plan)
                staged += 1
            remarks += outcome.cannot
        except InputError as error:
            remarks.append(str(error))
    done = []
    if withdrawn:
        done.append(f"Withdrew {counted(withdrawn, 'approval')} before anything was sent.")
    if staged:
        done.append(f"Staged the undo of {counted(staged, 'issue')}; approve it in Review.")
    said = " ".join([*done, *list(dict.fromkeys(remarks))[:_MOST_REMARKS]])
    if not done:
        raise InputError(said)
    return said


def undo_plan(desk: Desk, key: str, approval_id: int | None = None) -> Undo:
    """The reverse of the issue's latest plan that changed something; then of the one before."""
    approvals = audit.entries_of(desk, key)
    if not latest_undoable(approvals) and (
        former := audit.former_key(desk, parse_reference(desk, key))
    ):
        approvals = audit.entries_of(desk, former)
    for approval in approvals:
        if approval.state is ApprovalState.UNKNOWN:
            raise InputError(f"A write to {key} is in doubt. Decide that with `perftriage apply`.")
        if approval.state.active and not approval.plan.is_undo:
            raise InputError(f"The plan of {key} is under way. Let `perftriage apply` finish it.")
    if (latest := latest_undoable(approvals)) is None:
        raise InputError(f"Nothing that we did to {key} is left to undo. See `perftriage log`.")
    if approval_id and approval_id != latest.id:
        raise InputError(_why_not_latest(outbox.get(desk.journal, approval_id), latest))
    return reverse(latest)


def _why_not_latest(chosen: Approval, latest: Approval) -> str:
    name = f'the plan "{latest.plan.rule.traits.title}" of {format_time(latest.approved_at)}'
    if chosen.id < latest.id:
        return f"{latest.key} has a newer approval. Undo that first: {name}."
    return f"This approval has nothing to undo. For {latest.key}, the next to undo is {name}."


def _stage(desk: Desk, plan: Plan) -> None:
    with desk.journal.transaction():
        if any(one.state.active for one in audit.entries_of(desk, plan.key)):
            raise InputError(f"The undo of {plan.key} is in the outbox already.")
        if (staged := STAGED.get(desk.journal, plan.key)) and staged.steps != plan.steps:
            raise InputError(f"{plan.key} has another plan staged. Approve or unstage it first.")
        STAGED.put(desk.journal, plan.key, plan)
