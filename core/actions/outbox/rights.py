"""Which repositories a plan needs rights in, and whether an account's rights suffice."""

from collections.abc import Mapping

from perftriage.core.github.shapes import Permissions
from perftriage.core.model.plan import Plan, Rule, WriteKind

_LABELLING = (WriteKind.ADD_LABELS, WriteKind.REMOVE_LABEL)
_CLOSING = (WriteKind.CLOSE, WriteKind.REOPEN)


def repos_needing_rights(plan: Plan) -> list[str]:
    """The issue's own first. Anyone may comment and file, and a refused assignee stops nothing."""
    # An undo may close an issue that we filed, which its author can do without any role.
    guarded = _LABELLING if plan.rule is Rule.UNDO else _LABELLING + _CLOSING
    targets = [step.repo for step in plan.steps if step.kind is WriteKind.TRANSFER]
    needs_role = any(step.kind in guarded and not step.target for step in plan.steps)
    return [plan.issue.repo, *targets] if plan.issue and (targets or needs_role) else []


def missing_right(plan: Plan, rights: Mapping[str, Permissions | None]) -> str:
    """Why GitHub would refuse the plan, or "". Rights that are not known are assumed."""
    for repo in repos_needing_rights(plan):
        if (held := rights.get(repo)) is None:
            continue
        if plan.has(WriteKind.TRANSFER) and not held.push:
            return (
                f"The transfer needs write access to {repo}, which you lack. "
                "Ask for it, or drop the transfer from the plan."
            )
        if not held.triage:
            return f"Closing and labelling need triage access to {repo}, which you lack."
    return ""
