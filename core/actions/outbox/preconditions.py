"""Whether the issue's thread and the account's rights allow a plan. Its rule checks the rest."""

from collections.abc import Mapping

from perftriage.core.actions.plans import outside
from perftriage.core.model.approval import Permissions
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.model.thread import IssueVersion


def overtaken(plan: Plan, assessment: Assessment) -> str:
    """What has happened on the issue since its close was staged, as a sentence, or ""."""
    if plan.is_undo or not plan.has(WriteKind.CLOSE):
        return ""
    unseen = [remark for remark in assessment.remarks if remark not in plan.remarks]
    if unseen and (plan.version or not plan.override_reason):
        return str(unseen[0])
    version = assessment.version
    return change_since(plan, version, assessment.own_assignee) if version else ""


def change_since(plan: Plan, now: IssueVersion, login: str) -> str:
    """How the issue differs from the one that the plan was made for, or "".

    New comments are left to the caller. What the plan itself changes does not count, nor does a
    claim by `login`, the triager.
    """
    if (then := plan.version) is None:
        return ""
    if now.reopened and not then.reopened and not plan.has(WriteKind.REOPEN):
        return "Someone closed and reopened it."
    if now.text != then.text:
        return "Its title or body was edited."
    if now.rewrites_a_comment_of(then):
        return "A comment on it was edited."
    if not set(then.comments) <= set(now.comments):
        return "A comment on it was deleted."
    planned = [name for write in plan.steps for name in write.names]
    if names := outside(now.assignees, [*then.assignees, *planned, login]):
        return f"{names[0]} was assigned to it."
    if names := outside(then.assignees, [*now.assignees, *planned, login]):
        return f"{names[0]} was unassigned from it."
    if plan.has(WriteKind.CLOSE):
        if names := outside(now.labels, [*then.labels, *planned]):
            return f"Someone added the label {names[0]}."
        if names := outside(then.labels, [*now.labels, *planned]):
            return f"Someone removed the label {names[0]}."
    return ""


_LABELLING = (WriteKind.ADD_LABELS, WriteKind.REMOVE_LABEL)
_CLOSING = (WriteKind.CLOSE, WriteKind.REOPEN)


def repos_needing_rights(plan: Plan) -> list[str]:
    """The issue's own first. Anyone may comment and file, and a refused assignee stops nothing."""
    # An undo may close an issue that we filed, which its author can do without any role.
    guarded = _LABELLING if plan.is_undo else _LABELLING + _CLOSING
    targets = [write.repo for write in plan.steps if write.kind is WriteKind.TRANSFER]
    needs_role = any(write.kind in guarded and not write.target for write in plan.steps)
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
