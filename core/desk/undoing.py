"""Reversing what the outbox did. The reverse is a plan like any other, and needs approval."""

from perftriage.core.actions.outbox.reversing import Undo, latest_undoable, reverse
from perftriage.core.desk import Desk, trail
from perftriage.core.desk.issues import parse_reference
from perftriage.core.errors import InputError
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.plan import Rule


def undo_plan(desk: Desk, key: str) -> Undo:
    """The reverse of the issue's latest plan that changed something; then of the one before."""
    approvals = trail.entries_of(desk, key)
    if not latest_undoable(approvals) and (
        former := trail.former_key(desk, parse_reference(desk, key))
    ):
        approvals = trail.entries_of(desk, former)
    for approval in approvals:
        if approval.state is ApprovalState.UNKNOWN:
            raise InputError(f"A write to {key} is in doubt. Settle that with `perftriage apply`.")
        if approval.state.active and approval.plan.rule is not Rule.UNDO:
            raise InputError(f"The plan of {key} is under way. Let `perftriage apply` finish it.")
    if (latest := latest_undoable(approvals)) is None:
        raise InputError(f"Nothing that we did to {key} is left to undo. See `perftriage log`.")
    return reverse(latest)
