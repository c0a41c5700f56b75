"""Learning what changed on GitHub, in as few requests as it takes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.desk import Desk
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.github.errors import RefusedError
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.store import issues, notes
from perftriage.core.store.notes import Bookmark, PartialListing

RECENT = 30 * DAY  # how long a closed or transferred report still matters
_OVERLAP = 5 * MINUTE
_ONE_PAGE = 100


class Listing:
    """One pass over a repository's news. Nothing is bookmarked until it has been stored."""

    def __init__(
        self, desk: Desk, github: GitHub, repo: str, note: Callable[[str], None], *, full: bool
    ) -> None:
        self._desk, self._github, self._repo, self._note = desk, github, repo, note
        start = Bookmark(desk.settings.github.api_url)
        kept = notes.BOOKMARK.get(desk.cache, repo)
        self._bookmark = kept if kept and kept.api_url == start.api_url and not full else start
        self._pages = partial(github.issue_pages, on_problem=note)
        self._arrivals: list[Issue] = []  # reports in the code repository that changed

    def pages(self) -> Iterator[list[Issue]]:
        """The caller stores each page before it asks for the next."""
        started = self._desk.clock.now()
        if unfinished := self._bookmark.unfinished:
            yield from self._resumed(unfinished)
            yield from self._transferred()
        elif self._bookmark.listed_in_full_at:
            yield from self._changes()
            yield from self._transferred()
            yield from self._vanished()
        else:
            yield from self._all_open(PartialListing(started))
            yield from self._transferred()
        self._mark(listed_at=started)

    def _mark(self, **changes: Any) -> None:
        self._bookmark = replace(self._bookmark, **changes)
        notes.BOOKMARK.put(self._desk.cache, self._repo, self._bookmark)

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

    def _vanished(self) -> Iterator[list[Issue]]:
        """Finds the issues that were transferred or deleted, by the cheapest means that does."""
        now, ours = self._desk.clock.now(), len(self._open_numbers())
        if ours < _ONE_PAGE or now - self._bookmark.listed_in_full_at > DAY:
            yield from self._all_open(PartialListing(now))
            return
        uncounted, expected = self._uncounted(ours), self._bookmark.uncounted
        if uncounted == expected:
            return
        missing = 0 if uncounted is None or expected is None else expected - uncounted
        moved = self._moved_away() if missing > 0 else set()
        yield self._as_gone(moved, now)
        if not moved or len(moved) != missing:
            yield from self._all_open(PartialListing(now), missing - len(moved))

    def _moved_away(self) -> set[int]:
        """Returns our open issues whose text has turned up in the code repository."""
        texts = {(issue.title, issue.body) for issue in self._arrivals}
        stored = self._stored(self._open_numbers() if texts else set())
        alike = (issue.ref for issue in stored if (issue.title, issue.body) in texts)
        return {ref.number for ref in alike if ref and self._has_left(ref)}

    def _has_left(self, ref: IssueRef) -> bool:
        try:
            return self._github.issue(ref).ref != ref
        except NotFoundError:
            return True

    def _resumed(self, unfinished: PartialListing) -> Iterator[list[Issue]]:
        try:
            yield from self._all_open(unfinished)
        except RefusedError:  # the address of the next page no longer holds
            yield from self._all_open(PartialListing(self._desk.clock.now()))
        # Hours may have passed since the first pages were read.
        yield from self._changes()
        self._mark(uncounted=self._uncounted(len(self._open_numbers())))

    def _all_open(self, so_far: PartialListing, missing: int = 0) -> Iterator[list[Issue]]:
        """Lists the open issues. If `missing` of them have vanished, it stops on finding those."""
        started, seen = so_far.started, so_far.seen
        for page, following in self._github.open_issue_pages(
            self._repo, so_far.next_page, self._note
        ):
            # An issue on an earlier page can change while later pages are being read.
            self._advance([issue for issue in page if not seen or issue.updated_at < started])
            seen |= {issue.number or 0 for issue in page}
            yield page
            if missing > 0 and page and len(gone := self._passed_over(seen, page[-1])) == missing:
                yield self._as_gone(gone, started)
                self._mark(unfinished=None)
                return
            if following:
                is_first = not (self._bookmark.unfinished or self._bookmark.listed_in_full_at)
                self._mark(unfinished=PartialListing(started, following, seen))
                if is_first and self._github.has_token:
                    # Or the next pass would list all that was closed since an open issue changed.
                    latest = self._github.last_change(self._repo)
                    self._mark(newest=max(self._bookmark.newest, latest))
        yield self._as_gone(self._open_numbers() - seen, started)
        self._mark(listed_in_full_at=started, unfinished=None)
        self._mark(uncounted=self._uncounted(len(seen)) if len(seen) >= _ONE_PAGE else None)

    def _passed_over(self, seen: frozenset[int], last: Issue) -> set[int]:
        """Returns our open issues that should have been listed before `last`, and were not."""
        later = {number for number in self._open_numbers() - seen if number > (last.number or 0)}
        return {i.number or 0 for i in self._stored(later) if i.created_at >= last.created_at}

    def _open_numbers(self) -> set[int]:
        keys = issues.open_keys(self._desk.cache, self._repo)
        return {int(key.rpartition("#")[2]) for key in keys}

    def _stored(self, numbers: set[int]) -> Iterator[Issue]:
        keys = (str(IssueRef(self._repo, number)) for number in sorted(numbers))
        return filter(None, (issues.get_issue(self._desk.cache, key) for key in keys))

    def _as_gone(self, numbers: set[int], moment: float) -> list[Issue]:
        return [replace(one, is_open=False, updated_at=moment) for one in self._stored(numbers)]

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
                self._arrivals += page
                yield page
        except NotFoundError as error:
            self._note(f"Transferred reports were not read. {error}")
        self._bookmark = replace(self._bookmark, newest_transferred=newest)

    def _advance(self, page: list[Issue]) -> None:
        newest = max([self._bookmark.newest, *(issue.updated_at for issue in page)])
        self._bookmark = replace(self._bookmark, newest=newest)

    def _uncounted(self, ours: int) -> int | None:
        try:
            count = self._github.repository(self._repo).open_issues
        except NotFoundError:
            return None
        return None if count is None else count - ours
