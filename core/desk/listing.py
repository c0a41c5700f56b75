"""Learning what changed on GitHub, in as few requests as it takes."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.desk import Desk
from perftriage.core.errors import NotFoundError
from perftriage.core.model.issue import Issue
from perftriage.core.store import issues

RECENT = 30 * DAY  # how long a closed or transferred report still matters
_OVERLAP = 5 * MINUTE
_ONE_PAGE = 100
_SHELF = "listing"


class _Bookmark(Struct, frozen=True):
    api_url: str
    newest: float = 0.0
    newest_transferred: float = 0.0
    listed_at: float = 0.0
    listed_in_full_at: float = 0.0
    # GitHub's count of open issues, less ours: pull requests. Transferred and deleted issues
    # vanish without a trace in the listing, and a change here is the sign that one has.
    uncounted: int | None = None


class Listing:
    """One pass over a repository's news. Nothing is bookmarked until the pass is complete."""

    def __init__(self, desk: Desk, repo: str, note: Callable[[str], None], *, full: bool) -> None:
        self._desk, self._repo, self._note = desk, repo, note
        start = _Bookmark(desk.settings.github.api_url)
        kept = desk.cache.recall(_SHELF, repo, _Bookmark)
        self._bookmark = kept if kept and kept.api_url == start.api_url and not full else start
        self._pages = partial(desk.github.issue_pages, on_problem=note)

    def pages(self) -> Iterator[list[Issue]]:
        """The caller stores each page before it asks for the next."""
        started = self._desk.clock.now()
        if self._bookmark.listed_in_full_at:
            yield from self._changes()
        if self._needs_full_listing():
            yield from self._all_open()
        yield from self._transferred()
        self._desk.cache.remember(_SHELF, self._repo, replace(self._bookmark, listed_at=started))

    def _changes(self) -> Iterator[list[Issue]]:
        known = self._bookmark.newest or self._bookmark.listed_in_full_at
        # A change can be slow to show, but what was old at the last pass has been seen.
        settled = self._bookmark.listed_at - _OVERLAP
        since = max(known - _OVERLAP, min(known + 1, settled))
        for page in self._pages(self._repo, state="all", since=since):
            self._advance(page)
            yield page
            # The bot files in bursts, so the overlap can be long. One page of it is enough.
            times = [issue.updated_at for issue in page]
            if times and since <= times[-1] <= known and times == sorted(times, reverse=True):
                break

    def _needs_full_listing(self) -> bool:
        ours = len(issues.open_keys(self._desk.cache, self._repo))
        if ours < _ONE_PAGE or self._desk.clock.now() - self._bookmark.listed_in_full_at > DAY:
            return True
        return self._uncounted(ours) != self._bookmark.uncounted

    def _all_open(self) -> Iterator[list[Issue]]:
        started = self._desk.clock.now()
        seen: set[str] = set()
        for page in self._pages(self._repo):
            # An issue on an earlier page can change while later pages are being read.
            self._advance([issue for issue in page if not seen or issue.updated_at < started])
            seen |= {issue.key for issue in page}
            yield page
        vanished = issues.open_keys(self._desk.cache, self._repo) - seen
        stored = (issues.get_issue(self._desk.cache, key) for key in sorted(vanished))
        yield [replace(issue, is_open=False, updated_at=started) for issue in stored if issue]
        uncounted = self._uncounted(len(seen)) if len(seen) >= _ONE_PAGE else None
        self._bookmark = replace(self._bookmark, listed_in_full_at=started, uncounted=uncounted)

    def _transferred(self) -> Iterator[list[Issue]]:
        github = self._desk.settings.github
        if not github.transferred_label or github.code_repo == self._repo:
            return
        # Rounded to the day, so that the address repeats and can be answered with a 304.
        oldest = (self._desk.clock.now() - RECENT) // DAY * DAY
        newest = self._bookmark.newest_transferred
        try:
            for page in self._pages(
                github.code_repo,
                state="all",
                since=max(oldest, newest - _OVERLAP),
                labels=(github.transferred_label,),
            ):
                newest = max([newest, *(issue.updated_at for issue in page)])
                yield page
        except NotFoundError as error:
            self._note(f"Transferred reports were not read. {error}")
        self._bookmark = replace(self._bookmark, newest_transferred=newest)

    def _advance(self, page: list[Issue]) -> None:
        newest = max([self._bookmark.newest, *(issue.updated_at for issue in page)])
        self._bookmark = replace(self._bookmark, newest=newest)

    def _uncounted(self, ours: int) -> int | None:
        try:
            about = self._desk.github.get_json(f"/repos/{self._repo}")
        except NotFoundError:
            return None
        count = about.get("open_issues_count") if isinstance(about, dict) else None
        return count - ours if isinstance(count, int) else None
