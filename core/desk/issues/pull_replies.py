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
    for inline in (False, True):
        _Reader(desk, github, inline).read(scope)


class _Reader:
    """Of the conversations, or with `inline` of the comments on the diffs' lines."""

    def __init__(self, desk: Desk, github: GitHub, inline: bool) -> None:
        self._cache, self._github, self._inline = desk.cache, github, inline
        self._repo, self._now = desk.settings.github.code_repo, desk.clock.now()
        self._threads = notes.REVIEW_THREADS if inline else notes.PULL_THREADS

    def read(self, scope: str) -> None:
        waiting = sorted(self._followed(scope))
        recent = [one for one in waiting if self._now - one.read_at < _LISTED_FOR]
        # Inline replies are too rare to be worth a request for each pull request at every sync.
        is_listed = len(recent) > (0 if self._inline else _FEW)
        if is_listed and (self._follow_list(recent) or self._inline):
            waiting = [one for one in waiting if one not in recent]
        for one in waiting[:_MOST_REQUESTS]:
            try:
                read = self._github.comments(IssueRef(self._repo, one.pull), inline=self._inline)
            except NotFoundError:
                read = ()
            self._keep(one, read, self._now)

    def _followed(self, scope: str) -> Iterable[_Followed]:
        shown, _ = rows.load_rows(self._cache, rows.followed_scope(scope), {}, 0)
        for key, row in shown.items():
            if (told := row.hand_over) and told.pulls:
                known = self._threads.get(self._cache, key) or {}
                for pull in told.pulls:
                    yield _Followed(known[pull].read_at if pull in known else told.at, pull, key)

    def _follow_list(self, followed: list[_Followed]) -> bool:
        """False if the server has no such list, or has it too long to reach its end."""
        since = followed[0].read_at - _OVERLAP
        found: dict[int, list[Comment]] = defaultdict(list)
        try:
            listed = self._github.comment_pages(self._repo, since, inline=self._inline)
            pages = list(islice(listed, _MOST_REQUESTS))
        except (NotFoundError, RefusedError, UnclearError):
            return False
        for number, comment in (item for page in pages for item in page):
            found[number].append(comment)
        is_whole = len(pages) < _MOST_REQUESTS
        last = max((changed_at(comment) for _, comment in pages[-1]), default=since)
        for one in followed:
            self._keep(one, found[one.pull], self._now if is_whole else last)
        return is_whole

    def _keep(self, one: _Followed, read: Iterable[Comment], until: float) -> None:
        cache = self._cache
        with cache.transaction():
            threads = self._threads.get(cache, one.key) or {}
            before = threads[one.pull].comments if one.pull in threads else ()
            by_id = {comment.id: comment for comment in (*before, *read)}
            comments = tuple(by_id[number] for number in sorted(by_id))
            thread = PullThread(max(until, one.read_at), comments)
            self._threads.put(cache, one.key, threads | {one.pull: thread})
            if comments != before:
                derived.mark(cache, one.key)
