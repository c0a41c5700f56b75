"""Reading what is said on the pull requests of culprits that were handed over.

The code repository's list of comments brings the news of all of them at once. It is long, so a
pull request that has not been read for days is read by itself.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.desk import Desk
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.github.errors import RefusedError, UnclearError
from perftriage.core.github.threads import changed_at
from perftriage.core.model.hand_over import PullThread
from perftriage.core.model.issue import Comment, IssueRef
from perftriage.core.store import derived, notes, rows

_MOST_REQUESTS = 10  # of each kind, at one sync
_FEW = 2  # so few are read one by one
_LISTED_FOR = 3 * DAY
_OVERLAP = 5 * MINUTE  # a comment can be slow to show


class _Followed(NamedTuple):
    read_at: float
    pull: int
    key: str  # of the issue that was handed over


def fetch_pull_replies(desk: Desk, github: GitHub, scope: str) -> None:
    repo, now = desk.settings.github.code_repo, desk.clock.now()
    waiting = sorted(_followed(desk, scope))
    recent = [one for one in waiting if now - one.read_at < _LISTED_FOR]
    if len(recent) > _FEW and _follow_list(desk, github, recent):
        waiting = [one for one in waiting if one not in recent]
    for one in waiting[:_MOST_REQUESTS]:
        try:
            comments = github.comments(IssueRef(repo, one.pull))
        except NotFoundError:
            comments = ()
        _keep(desk, one, comments, now)


def _followed(desk: Desk, scope: str) -> Iterable[_Followed]:
    shown, _ = rows.load_rows(desk.cache, rows.followed_scope(scope), {}, 0)
    for key, row in shown.items():
        if row.hand_over and row.hand_over.pulls:
            known = notes.PULL_THREADS.get(desk.cache, key) or {}
            for pull in row.hand_over.pulls:
                yield _Followed(
                    known[pull].read_at if pull in known else row.hand_over.at, pull, key
                )


def _follow_list(desk: Desk, github: GitHub, followed: list[_Followed]) -> bool:
    """False if the server has no such list, or has it too long to reach its end."""
    since, now = followed[0].read_at - _OVERLAP, desk.clock.now()
    found: dict[int, list[Comment]] = defaultdict(list)
    try:
        listed = github.comment_pages(desk.settings.github.code_repo, since)
        pages = list(islice(listed, _MOST_REQUESTS))
    except (NotFoundError, RefusedError, UnclearError):
        return False
    for number, comment in (item for page in pages for item in page):
        found[number].append(comment)
    is_whole = len(pages) < _MOST_REQUESTS
    reached = now if is_whole else max((changed_at(c) for _, c in pages[-1]), default=since)
    for one in followed:
        _keep(desk, one, found[one.pull], reached)
    return is_whole


def _keep(desk: Desk, one: _Followed, read: Iterable[Comment], until: float) -> None:
    cache = desk.cache
    with cache.transaction():
        threads = notes.PULL_THREADS.get(cache, one.key) or {}
        before = threads[one.pull].comments if one.pull in threads else ()
        by_id = {comment.id: comment for comment in (*before, *read)}
        comments = tuple(by_id[number] for number in sorted(by_id))
        thread = PullThread(max(until, one.read_at), comments)
        notes.PULL_THREADS.put(cache, one.key, threads | {one.pull: thread})
        if comments != before:
            derived.mark(cache, one.key)
