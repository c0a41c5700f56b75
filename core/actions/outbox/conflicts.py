"""An issue as it is just before a write, and what others have done to it since the approval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perftriage.core.actions.outbox.markers import (
    explains_the_same_close,
    is_as_sent,
    is_marked,
    is_worded_by_a_console,
    marked_body,
    marker_opening,
    same_text,
)
from perftriage.core.actions.outbox.preconditions import change_since
from perftriage.core.actions.plans import closing_comment
from perftriage.core.errors import NotFoundError
from perftriage.core.model.approval import Approval
from perftriage.core.model.issue import Comment, Issue, IssueRef, is_signed_by
from perftriage.core.model.plan import Write, WriteKind
from perftriage.core.model.thread import IssueVersion

if TYPE_CHECKING:
    from perftriage.core.github.client import GitHub


def address(issue: Issue) -> IssueRef:
    return IssueRef(issue.repo, issue.number or 0)


def read_thread(github: "GitHub", ref: IssueRef) -> Issue:
    """Reads the issue with its comments, wherever it has been transferred."""
    issue = github.issue(ref)
    comments = github.comments(address(issue))
    return replace(issue, comments=comments, comment_count=max(issue.comment_count, len(comments)))


def read_other_thread(github: "GitHub", ref: IssueRef) -> Issue:
    """A lead, or a pull request, of which some servers show only the comments as an issue's."""
    try:
        return read_thread(github, ref)
    except NotFoundError:
        comments = github.comments(ref)
        return Issue(str(ref), "", "", repo=ref.repo, number=ref.number, comments=comments)


def interference(approval: Approval, issue: Issue) -> str:
    """What someone else did that stops the plan, or ""."""
    if issue.key.lower() != str(approval.ref).lower():
        return f"Someone moved it to {issue.key}."
    if issue.locked:
        return "Someone locked it."
    if approval.was_open and not issue.is_open and not _passed(approval, WriteKind.CLOSE):
        return "Someone closed it."
    if approval.plan.is_undo:
        return ""  # a protest in the thread is a reason for undoing, not against it
    if approval.plan.has(WriteKind.REOPEN) and issue.is_open != _passed(approval, WriteKind.REOPEN):
        return f"Someone {'reopened' if issue.is_open else 'closed'} it."
    for comment in issue.comments:
        agrees = is_ours(approval, comment) or explains_the_same_close(approval.plan, comment)
        if approval.plan.has(WriteKind.CLOSE):  # our own login can add words to a paste too
            agrees = agrees and is_as_sent(comment, [approval.plan.key])
        if _is_new(approval, comment) and not agrees:
            return f"{comment.author or 'Someone'} commented on it."
    # A transfer rewrites references and renumbers comments, and bots assign what arrives.
    moved = _passed(approval, WriteKind.TRANSFER) and approval.ref != approval.plan.issue
    return "" if moved else change_since(approval.plan, IssueVersion.of(issue), approval.login)


def finished_elsewhere(approval: Approval, issue: Issue) -> bool:
    """Whether someone else has closed or moved an issue that the plan was to close or move."""
    leaving = [p for w, p in approval.steps() if w.kind in (WriteKind.CLOSE, WriteKind.TRANSFER)]
    if not leaving or approval.plan.is_undo or not approval.was_open:
        return False
    return not any(progress.sent_at for progress in leaving) and not is_in_place(approval, issue)


def is_in_place(approval: Approval, issue: Issue) -> bool:
    """Whether it is open, and where the plan left it."""
    return issue.is_open and issue.key.lower() == str(approval.ref).lower()


def posted_comments(approval: Approval, write: Write, issue: Issue) -> list[Comment]:
    """The write's comment, and those with which colleagues began the same close. Oldest first."""
    plan = approval.plan
    mark = marker_opening(plan, write)
    found = {c for c in _not_overruled(approval, issue) if mark in c.body and is_ours(approval, c)}
    if write == closing_comment(plan):
        # A reason that the triager gave is posted, unless the colleague gave it too.
        new = (c for c in issue.comments if _is_new(approval, c) and plan.override_reason in c.body)
        found |= {comment for comment in new if explains_the_same_close(plan, comment)}
    return sorted(found, key=lambda comment: comment.id)


def _not_overruled(approval: Approval, issue: Issue) -> Sequence[Comment]:
    """A culprit can be named, taken back and named again, each time in the same words.

    So of what was said of it before the approval, only the consoles' last word counts as said.
    """
    plan = approval.plan
    marks = [marker_opening(plan, write) for write in plan.steps if write.text]
    others = (
        at
        for at, comment in enumerate(issue.comments if plan.culprits or plan.withdraws else ())
        if is_worded_by_a_console(comment) and not any(mark in comment.body for mark in marks)
        if (comment.created_at or 0) <= approval.approved_at
    )
    return issue.comments[max(others, default=0) :]


def is_ours(approval: Approval, comment: Comment) -> bool:
    """Marked and under our login, or the very comment that this plan makes, from anyone."""
    if not is_marked(comment.body):
        return False
    plan = approval.plan
    comments = (write for write in plan.steps if write.kind is WriteKind.COMMENT)
    planned = (marked_body(plan, write, comment.author) for write in comments)
    by_us = is_signed_by(comment, approval.login)
    return by_us or any(same_text(comment.body, body) for body in planned)


def _passed(approval: Approval, kind: WriteKind) -> bool:
    return any(write.kind is kind and progress.state.ended for write, progress in approval.steps())


def _is_new(approval: Approval, comment: Comment) -> bool:
    if comment.id <= approval.plan.last_comment_id:
        return False
    if (transfer := approval.did(WriteKind.TRANSFER)) is None:
        return True
    # A transfer may renumber old comments, and bots greet an issue that arrives.
    old = comment.created_at is not None and comment.created_at < int(transfer.sent_at or 0)
    return not old and not comment.author.endswith("[bot]")
