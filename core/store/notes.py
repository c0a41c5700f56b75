"""Small records in the cache that need no table: each namespace, with the type that it holds."""

from typing import Generic, TypeVar

from msgspec import Struct

from perftriage.core.model.approval import Permissions
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.hand_over import PullThread
from perftriage.core.model.issue import Comment, Issue
from perftriage.core.model.scan import LastScan
from perftriage.core.model.series import Series
from perftriage.core.model.view import ViewState
from perftriage.core.store.cache import Cache

T = TypeVar("T")


class Namespace(Generic[T]):
    """One kind of note, with at most one record for each name."""

    def __init__(self, kind: str, record_type: type[T]) -> None:
        self.kind, self._type = kind, record_type

    def get(self, cache: Cache, name: str = "") -> T | None:
        return cache.recall(self.kind, name, self._type)

    def put(self, cache: Cache, name: str, record: T) -> None:
        cache.remember(self.kind, name, record)

    def drop(self, cache: Cache, name: str) -> None:
        cache.execute("DELETE FROM notes WHERE namespace = ? AND name = ?", (self.kind, name))

    def keep(self, cache: Cache, name: str, record: T) -> None:
        """Stores the record, or drops the note if it is empty."""
        return self.put(cache, name, record) if record else self.drop(cache, name)

    def names(self, cache: Cache) -> list[str]:
        rows = cache.query("SELECT name FROM notes WHERE namespace = ?", (self.kind,))
        return [name for (name,) in rows]


class PartialListing(Struct, frozen=True):
    """How far a listing of all open issues has come."""

    started: float
    next_page: str = ""
    seen: frozenset[int] = frozenset()  # issues' numbers


class Bookmark(Struct, frozen=True):
    api_url: str
    newest: float = 0.0
    newest_transferred: float = 0.0
    listed_at: float = 0.0
    listed_in_full_at: float = 0.0
    # GitHub's count of open issues, less ours: pull requests. Transferred and deleted issues
    # vanish without a trace in the listing, and a change here is the sign that one has.
    uncounted: int | None = None
    unfinished: PartialListing | None = None


class DismissedDraft(Struct, frozen=True):
    scope: str
    issue: Issue
    series: dict[str, Series]


class SyncStatus(Struct, frozen=True):
    synced_at: float | None = None  # when a sync last got through the listing
    done: int = 0
    total: int = 0
    error: str = ""


JOURNAL_READ = Namespace("journal read", tuple[str, int])  # its position at the last refresh
# By scope.
SYNC_STATUS = Namespace("sync status", SyncStatus)
SETTINGS_HASHES = Namespace("settings", tuple[bytes, bytes])  # of its sources, and of its rules
VIEW_STATE = Namespace("view state", ViewState)
VISIBLE_KEYS = Namespace("visible", list[str])
LACKING_RANGES = Namespace("lacking ranges", tuple[CommitRange, ...])  # for its last grouping
LAST_SCAN = Namespace("last scan", LastScan)
# By repository.
BOOKMARK = Namespace("listing", Bookmark)
NEWEST_COMMENT = Namespace("newest comment", float)  # only once one of its reports has a comment
# By issue.
UNREAD_COMMENTS = Namespace("unread comments", bool)
UNLISTABLE = Namespace("unlistable", bool)  # it was closed, and then deleted or moved
FOLLOWED_READ_AT = Namespace("followed read", float)
PULL_THREADS = Namespace("pull threads", dict[int, PullThread])  # of its culprits, by number
REVIEW_THREADS = Namespace("review threads", dict[int, PullThread])  # on the lines of their diffs
DISMISSED_DRAFTS = Namespace("dismissed drafts", DismissedDraft)
# By the API's address, and all but the first by repository too.
LOGIN = Namespace("login", str)
LABELS = Namespace("labels", tuple[float, list[str]])  # when they were read, and their names
RIGHTS = Namespace("rights", tuple[Permissions | None])  # None: GitHub did not say
FILINGS = Namespace("filings", tuple[float, dict[str, int]])  # newest change; numbers by marker


def pull_comments(cache: Cache, key: str) -> dict[int, list[Comment]]:
    """Those of both kinds on the pull requests of an issue's culprits, by number."""
    found: dict[int, list[Comment]] = {}
    for kept in (PULL_THREADS, REVIEW_THREADS):
        for pull, thread in (kept.get(cache, key) or {}).items():
            found.setdefault(pull, []).extend(thread.comments)
    return found
