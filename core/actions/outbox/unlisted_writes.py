"""Writes that no plan lists: putting labels back, and deleting our copy of a colleague's comment.

Each reads before it writes, so it is safe to repeat.
"""

from msgspec.structs import replace

from perftriage.core.actions.outbox.conflicts import (
    is_in_place,
    posted_comments,
    read_other_thread,
    read_thread,
)
from perftriage.core.actions.outbox.handlers import GitHubAccess
from perftriage.core.actions.outbox.markers import marked_body, same_text
from perftriage.core.actions.outbox.rate_limit import Throttle
from perftriage.core.actions.plans import among, outside
from perftriage.core.errors import NotFoundError
from perftriage.core.github.errors import RefusedError
from perftriage.core.model.approval import Approval, WriteProgress, WriteState
from perftriage.core.model.issue import Issue, is_signed_by


def restore_labels(access: GitHubAccess, throttle: Throttle, approval: Approval) -> tuple[str, ...]:
    """The owed labels that the issue has afterwards. A closed, moved or deleted one needs none."""
    if not approval.labels_owed or (ref := approval.ref) is None:
        return ()
    throttle.await_turn(1)
    existing = access.github.labels(ref.repo)  # fails if the token has lost its access
    try:
        issue = access.github.issue(ref)
    except NotFoundError:
        return ()
    if not is_in_place(approval, issue):
        return ()
    names = among(approval.labels_left_off, existing)
    if missing := outside(names, issue.labels):
        with throttle.counted():
            if outside(missing, access.writer.add_labels(ref, missing)):
                raise RefusedError("GitHub ignored a label. Check your access to the repository.")
    return names


def keep_oldest_comment(
    access: GitHubAccess, throttle: Throttle, approval: Approval, position: int
) -> tuple[WriteProgress, Issue | None]:
    """Triagers who write at once may all post. Each deletes their own, unless it is the oldest.

    Returns the write's progress, and its thread if that is still as it was read.
    """
    write, sent = approval.plan.steps[position], approval.progress[position]
    if (ref := (sent.target or write.target) if write.target else approval.ref) is None:
        return sent, None
    try:
        issue = (read_other_thread if write.target else read_thread)(access.github, ref)
    except NotFoundError:
        return sent, None
    posted = posted_comments(approval, write, issue)
    body = marked_body(approval.plan, write, approval.login)
    surplus = [
        comment
        for comment in posted[1:]
        if comment.id == sent.comment_id or comment.author.lower() == approval.login.lower()
        if same_text(comment.body, body)  # an edit would be lost
    ]
    for comment in surplus:
        throttle.await_turn(1)
        with throttle.counted():
            access.writer.delete_comment(issue.repo, comment.id)
    left = [comment for comment in posted if comment not in surplus]
    has_own = any(c.id == sent.comment_id or is_signed_by(c, approval.login) for c in left)
    if left and not has_own and sent.state is WriteState.DONE:
        note = f"{left[0].author} made the same comment first, so ours was deleted."
        sent = replace(sent, state=WriteState.SKIPPED, note=note)
    return sent, None if surplus else issue
