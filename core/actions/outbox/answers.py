"""What a person's word does to an approval."""

from msgspec.structs import replace

from perftriage.core.model.approval import Approval, ApprovalState, Progress, StepState


def retried(approval: Approval) -> Approval:
    """A step in doubt is still looked for first; it just no longer waits for a person."""
    return _resumed(approval, replace(_current(approval), attempts=0, timed_out=False))


def confirmed(approval: Approval, by: str, now: float) -> Approval:
    note = f"{by} says that it landed."
    return _resumed(approval, replace(_current(approval), state=StepState.DONE, note=note, at=now))


def called_off(approval: Approval, note: str, now: float) -> Approval:
    state = ApprovalState.WITHDRAWN if approval.untouched else ApprovalState.ABANDONED
    return replace(approval, state=state, note=f"{approval.note} {note}".strip(), ended_at=now)


def _current(approval: Approval) -> Progress:
    return approval.progress[approval.position or 0]


def _resumed(approval: Approval, current: Progress) -> Approval:
    progress = list(approval.progress)
    progress[approval.position or 0] = current
    return replace(approval, state=ApprovalState.STARTED, note="", progress=tuple(progress))
