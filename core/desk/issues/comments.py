"""Keeping the stored issues' comments in step with GitHub."""

from collections.abc import Iterator

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.github.errors import RefusedError, UnclearError
from perftriage.core.github.threads import changed_at, with_comments
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.store import issues, notes

_MOST_PAGES_OF_NEWS = 20  # after a longer absence, reading every thread again costs less


def mark_comments_unread(desk: Desk, key: str) -> None:
    notes.UNREAD_COMMENTS.put(desk.cache, key, True)


def mark_all_comments_unread(desk: Desk, scope: str) -> None:
    with desk.cache.transaction():
        for key in issues.due_keys(desk.cache, scope, float("inf")):
            if (issue := issues.get_issue(desk.cache, key)) and issue.comment_count and issue.ref:
                mark_comments_unread(desk, key)


def fetch_comment_edits(desk: Desk, github: GitHub, repo: str) -> None:
    """Marks the issues whose comments were edited: GitHub does not promise to list those."""
    known = notes.NEWEST_COMMENT.get(desk.cache, repo)
    if known is None and not any(issue.repo == repo for issue in _unread(desk, repo)):
        return
    newest = known or 0.0
    try:
        for count, page in enumerate(github.comment_pages(repo), 1):
            for number, comment in page:
                stored = issues.get_issue(desk.cache, str(IssueRef(repo, number)))
                if stored and any(c.id == comment.id and c != comment for c in stored.comments):
                    mark_comments_unread(desk, stored.key)
            times = [changed_at(comment) for _, comment in page]
            newest = max([newest, *times])
            if known is None or min(times, default=known) <= known:
                break
            if count == _MOST_PAGES_OF_NEWS:
                mark_all_comments_unread(desk, repo)
                break
    except (NotFoundError, RefusedError):
        pass  # a server without this list
    except UnclearError:
        # The next sync looks for these edits. Meanwhile, a close reads its own thread first.
        newest = known or 0.0
    notes.NEWEST_COMMENT.put(desk.cache, repo, newest)


def fetch_unread_comments(desk: Desk, github: GitHub, scope: str) -> Iterator[list[str]]:
    """Stores what each request brings, and yields the keys of those issues."""
    for batch in with_comments(github, _unread(desk, scope)):
        with desk.cache.transaction():
            stored = [issue.key for issue in batch if _store(desk, issue, scope)]
            refresh(desk, regroup=False)
        yield stored


def _unread(desk: Desk, scope: str) -> Iterator[Issue]:
    for key in notes.UNREAD_COMMENTS.names(desk.cache):
        issue = issues.scope_of(desk.cache, key) == scope and issues.get_issue(desk.cache, key)
        if issue and issue.ref:
            yield issue


def _store(desk: Desk, read: Issue, scope: str) -> bool:
    latest = issues.get_issue(desk.cache, read.key)
    if latest is None or replace(latest, comments=read.comments) != read:
        return False  # another process has changed it meanwhile, so it stays unread
    notes.UNREAD_COMMENTS.drop(desk.cache, read.key)
    if latest != read:
        inputs.store_issue(desk, read, scope)
    return True
