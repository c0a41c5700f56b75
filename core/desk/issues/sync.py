"""A sync: list the issues, fetch what is due, judge it and group it.

Every stage is stored as it ends, so an interrupted sync loses nothing and the next one goes on.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain

from msgspec import Struct, msgpack
from msgspec.structs import replace

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues import comments, inputs
from perftriage.core.desk.issues.fetch import Fetcher
from perftriage.core.desk.issues.followed import fetch_unlisted
from perftriage.core.desk.issues.listing import RECENT, Listing
from perftriage.core.desk.issues.pull_replies import fetch_pull_replies
from perftriage.core.desk.issues.queue import lock_path, record_status, sync_status
from perftriage.core.desk.issues.refresh import fetch_and_refresh, refresh
from perftriage.core.desk.issues.resolve import fetch_login_if_possible
from perftriage.core.desk.issues.stored import parse_reference
from perftriage.core.desk.team.exchange import fetch_record, push_record
from perftriage.core.errors import NotFoundError, PerftriageError, ServiceError
from perftriage.core.github.client import GitHub
from perftriage.core.locks import holding
from perftriage.core.model.approval import WATCHED_AFTER_CLOSE
from perftriage.core.model.issue import Issue
from perftriage.core.model.team import RecordStatus
from perftriage.core.store import derived, facts, histories, issues, notes

Progress = Callable[[int, int], None]

_MOST_SINGLE_READS = 10
_TICK_SECONDS = 0.3
_REGROUPING_SHARE = 0.05  # of a long sync's time


class SyncResult(Struct, frozen=True):
    assessed: int
    skipped: tuple[str, ...]  # issues that are no regression report
    notes: tuple[str, ...]
    errors: tuple[str, ...]
    record: RecordStatus = RecordStatus()


def sync(
    desk: Desk,
    scope: str,
    *,
    full: bool = False,
    progress: Progress = lambda done, total: None,
    before_sharing: Callable[[Desk, str], None] = lambda desk, scope: None,
) -> SyncResult:
    """Bring the scope up to date. `full` reads everything again, due or not."""
    fetched = fetch_record(desk)
    try:
        with _syncing(desk, desk.github.sparing(), scope, progress) as running:
            result = running.run(full)
    except ServiceError:
        sync_record(desk, fetched)  # its server may be another, and in reach
        raise
    before_sharing(desk, scope)
    return replace(result, record=sync_record(desk, fetched))


def sync_new_issues(desk: Desk, scope: str) -> None:
    """Judge what is new in a repository and what a sync left undone. Raises unless all is read."""
    fetch_record(desk)  # a colleague's word may stop a close
    # It serves the outbox, for which the reserve of requests is kept.
    with _syncing(desk, desk.github, scope, lambda done, total: None) as running:
        running.run_for_new_issues()


def sync_record(desk: Desk, fetched: RecordStatus | None = None) -> RecordStatus:
    """Pushes to the team's record, and derives from whatever came from it."""
    status = push_record(desk, fetched)
    refresh(desk)
    return status


@contextmanager
def _syncing(desk: Desk, github: GitHub, scope: str, progress: Progress) -> Iterator["_Sync"]:
    with holding(lock_path(desk, scope), f"another sync of {scope}", desk.say_waiting):
        try:
            with (
                inputs.open_sources(desk) as sources,
                closing(Fetcher(desk, scope, sources)) as fetcher,
            ):
                yield _Sync(desk, github, scope, fetcher, progress)
        except PerftriageError as error:
            status = replace(sync_status(desk, scope), done=0, total=0, error=str(error))
            record_status(desk, scope, status)
            raise


class _Sync:
    def __init__(
        self, desk: Desk, github: GitHub, scope: str, fetcher: Fetcher, progress: Progress
    ) -> None:
        self._desk, self._scope, self._fetcher, self._progress = desk, scope, fetcher, progress
        self._github = github
        self._status = replace(sync_status(desk, scope), done=0, total=0, error="")
        self._watched = audit.closed_as_noise(desk, desk.clock.now() - WATCHED_AFTER_CLOSE)
        closes = facts.CLOSED_AT.of_all(desk.journal).items()
        # Closed issues that the journal has a use for: to watch them, or for what they lend.
        self._kept = {
            *self._watched,
            *(key for key, at in closes if at > desk.clock.now() - RECENT),
        }
        self._listed_any = self._met_assignee = False
        self._skipped: list[str] = []
        self._notes: list[str] = []
        self._errors: list[str] = []
        self._commented: set[str] = set()  # the issues whose comments were read
        self._comments_error: ServiceError | None = None
        self._next_tick = self._next_regroup = 0.0

    def run(self, full: bool) -> SyncResult:
        desk, scope = self._desk, self._scope
        self._take_in_new_settings(full)
        if full:
            comments.mark_all_comments_unread(desk, scope)
        if desk.is_repository(scope):
            try:
                self._list(full, follow=True)
            except ServiceError as error:
                if not self._fetcher.taken and not self._listed_any:
                    raise
                self._errors.append(str(error))
        due = issues.due_keys(desk.cache, scope, desk.clock.now())
        self._fetcher.add(key for key, is_open in due.items() if is_open or key in self._watched)
        return self._finish(follow=desk.is_repository(scope))

    def run_for_new_issues(self) -> None:
        self._list(full=False, follow=False)
        self._finish()
        if self._comments_error:
            raise self._comments_error

    def _finish(self, *, follow: bool = False) -> SyncResult:
        """Fetch what is waiting, with whatever an earlier sync stored and never fetched."""
        desk, scope = self._desk, self._scope
        self._fetcher.add(issues.keys_awaiting_histories(desk.cache, scope))
        if self._met_assignee or (desk.settings.team.record and not audit.known_login(desk)):
            fetch_login_if_possible(desk)
        self._fetch_comments()
        self._drain()
        # A comment can continue the report with more tests.
        self._fetcher.add(issues.keys_awaiting_histories(desk.cache, scope), again=True)
        self._drain()
        self._tidy()
        fetch_and_refresh(desk)
        if follow and not (self._errors or self._comments_error):
            self._fetch_pull_replies()
        return self._conclude()

    def _fetch_pull_replies(self) -> None:
        """Last, as only the derivation knows which issues are followed."""
        try:
            fetch_pull_replies(self._desk, self._github, self._scope)
        except ServiceError as error:
            self._comments_error = error
        refresh(self._desk)

    def _fetch_comments(self) -> None:
        """Reads comments after the listing, so that a short allowance brings every row first."""
        desk, scope = self._desk, self._scope
        try:
            if desk.is_repository(scope) and not self._errors:
                comments.fetch_comment_edits(desk, self._github, scope)
            for keys in comments.fetch_unread_comments(desk, self._github, scope):
                self._commented.update(keys)
                self._advance(0)
        except ServiceError as error:
            self._comments_error = error

    def _drain(self) -> None:
        while self._fetcher.left:
            self._advance(_TICK_SECONDS)

    def _take_in_new_settings(self, full: bool) -> None:
        desk, settings = self._desk, self._desk.settings
        sources = _hash(settings.history, settings.code)
        rules = _hash(settings.actions, settings.lab, settings.hosts, settings.github)
        kept = notes.SETTINGS_HASHES.get(desk.cache, self._scope) or (sources, rules)
        if full or kept[0] != sources:
            issues.make_all_due(desk.cache, self._scope)
        if kept[1] != rules:
            derived.mark_scope(desk.cache, self._scope)
            derived.mark_ungrouped(desk.cache, self._scope)
        notes.SETTINGS_HASHES.put(desk.cache, self._scope, (sources, rules))

    def _list(self, full: bool, follow: bool) -> None:
        listing = Listing(self._desk, self._github, self._scope, self._notes.append, full=full)
        unlisted = fetch_unlisted(self._desk, self._github, self._scope) if follow else ()
        for page in chain(listing.pages(), self._forgotten_closes(), unlisted):
            with self._desk.cache.transaction():
                self._fetcher.add([issue.key for issue in page if self._take(issue)])
                refresh(self._desk, regroup=False)
            self._listed_any |= bool(page)
            self._advance(0)
        self._status = replace(self._status, synced_at=self._desk.clock.now())

    def _forgotten_closes(self) -> Iterator[list[Issue]]:
        """The closed issues to keep that a deleted cache has lost, or that colleagues closed."""
        desk, scope = self._desk, self._scope
        refs = filter(None, (parse_reference(desk, key) for key in sorted(self._kept)))
        lost = [r for r in refs if r.repo == scope and not issues.scope_of(desk.cache, str(r))]
        lost = [ref for ref in lost if not notes.UNLISTABLE.get(desk.cache, str(ref))]
        if len(lost) > _MOST_SINGLE_READS:
            since = desk.clock.now() - RECENT
            yield from self._github.issue_pages(scope, state="closed", since=since)
        for ref in (ref for ref in lost if not issues.scope_of(desk.cache, str(ref))):
            with suppress(NotFoundError):
                yield [self._github.issue(ref)]
            if not issues.scope_of(desk.cache, str(ref)):
                notes.UNLISTABLE.put(desk.cache, str(ref), True)

    def _take(self, listed: Issue) -> bool:
        """Store a listed issue, so that its row shows at once. True if it has more to fetch."""
        desk, key = self._desk, listed.key
        stored, owner = issues.get_issue(desk.cache, key), issues.scope_of(desk.cache, key)
        in_queue = listed.repo == self._scope
        if stored is None and in_queue and not listed.is_open and key not in self._kept:
            return False
        if not in_queue and owner not in (None, self._scope):
            return False  # that repository has a queue of its own
        issue = replace(listed, comments=stored.comments if stored and listed.comment_count else ())
        if issue == stored and owner == self._scope:
            return False
        if not inputs.store_issue(desk, issue, self._scope):
            if in_queue and issue.is_open:
                self._skipped.append(f"#{issue.number}")
            return False
        self._met_assignee |= bool(issue.assignees)
        if issue.comment_count:
            comments.mark_comments_unread(desk, key)
        return issues.awaits_histories(desk.cache, key)

    def _advance(self, timeout: float) -> None:
        fetcher = self._fetcher
        fetcher.advance(timeout)
        now = time.monotonic()
        if now < self._next_tick or not fetcher.left:
            return
        self._next_tick = now + _TICK_SECONDS
        self._status = replace(self._status, done=fetcher.done, total=len(fetcher.taken))
        record_status(self._desk, self._scope, self._status)
        self._progress(fetcher.done, len(fetcher.taken))
        if now >= self._next_regroup:
            refresh(self._desk)
            self._next_regroup = now + max(2.0, (time.monotonic() - now) / _REGROUPING_SHARE)

    def _tidy(self) -> None:
        desk = self._desk
        if desk.is_repository(self._scope):
            departed = issues.departed_keys(desk.cache, self._scope, desk.clock.now() - 2 * RECENT)
            for key in departed - self._watched.keys():
                inputs.forget(desk, key)
        if self._fetcher.done:
            histories.drop_unused_axes(desk.cache)

    def _conclude(self) -> SyncResult:
        fetcher = self._fetcher
        if self._comments_error:
            self._errors.append(f"Some comments were not read. {self._comments_error}")
        status = replace(self._status, done=0, total=0, error=" ".join(self._errors[:1]))
        record_status(self._desk, self._scope, status)
        return SyncResult(
            len(fetcher.taken | self._commented),
            tuple(self._skipped),
            tuple(self._notes),
            tuple(self._errors),
        )


def _hash(*sections: object) -> bytes:
    return hashlib.sha256(msgpack.encode(sections)).digest()
