"""Fetching the comments and histories of many issues at once.

Threads only wait for the network. Judging and storing stay on the caller's thread, where they
do not fight over the interpreter or the cache's write lock.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.desk import Desk, assess
from perftriage.core.desk.queue import visible_keys
from perftriage.core.errors import NotFoundError, ServiceError
from perftriage.core.history.source import Source
from perftriage.core.model.filing import Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.series import History, NoHistory
from perftriage.core.store import issues

_UNREAD = "unread comments"


class _Fetched(NamedTuple):
    issue: Issue
    comments_read: bool
    filing: Filing | None
    histories: dict[str, History] | None


def mark_comments_unread(desk: Desk, key: str) -> None:
    desk.cache.remember(_UNREAD, key, True)


def keys_with_unread_comments(desk: Desk) -> list[str]:
    return desk.cache.names(_UNREAD)


class Backlog:
    def __init__(self, desk: Desk, scope: str, sources: Sequence[Source]) -> None:
        self._desk, self._scope, self._sources = desk, scope, sources
        self._width = desk.settings.history.connections
        self._pool = ThreadPoolExecutor(self._width, "backlog")
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._running: dict[Future[_Fetched], Issue] = {}
        self._api = threading.Lock()  # GitHub asks for one request at a time
        self.api_error: ServiceError | None = None
        self.unreachable: list[str] = []  # a reason for each history that should be tried again
        self.taken: set[str] = set()
        self.done = 0

    @property
    def left(self) -> int:
        return len(self._waiting) + len(self._running)

    def add(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self.taken:
                self.taken.add(key)
                self._waiting[key] = None

    def advance(self, timeout: float) -> None:
        """Start what there is room for, and store what has arrived."""
        self._start()
        finished, _ = wait(self._running, timeout, FIRST_COMPLETED)
        arrivals = [(self._running.pop(future), future.result()) for future in finished]
        self._start()
        if arrivals:
            with self._desk.cache.transaction():
                for asked_about, fetched in arrivals:
                    self._store(asked_about, fetched)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _start(self) -> None:
        cache = self._desk.cache
        for key in reversed(visible_keys(self._desk, self._scope)):
            if key in self._waiting:
                self._waiting.move_to_end(key, last=False)
        while self._waiting and len(self._running) < self._width:
            key, _ = self._waiting.popitem(last=False)
            if issue := issues.get_issue(cache, key):
                unread = bool(cache.recall(_UNREAD, key, bool))
                due = issues.due_at(cache, key) <= self._desk.clock.now()
                self._running[self._pool.submit(self._fetch, issue, unread, due)] = issue

    def _fetch(self, issue: Issue, unread: bool, due: bool) -> _Fetched:
        commented = self._with_comments(issue) if unread else issue
        filing = assess.filing_of(commented or issue)
        # A new comment can continue the report with more tests.
        wanted = filing is not None and (due or _tests(filing) != _tests(assess.filing_of(issue)))
        histories = assess.fetch(self._sources, filing) if filing and wanted else None
        return _Fetched(commented or issue, commented is not None, filing, histories)

    def _with_comments(self, issue: Issue) -> Issue | None:
        with self._api:
            if self.api_error or issue.ref is None:
                return None
            try:
                comments = self._desk.github.comments(issue.ref)
            except NotFoundError:
                return issue  # it has just moved; the next listing will show that
            except ServiceError as error:
                self.api_error = error
                return None
        return replace(issue, comments=comments)

    def _store(self, asked_about: Issue, fetched: _Fetched) -> None:
        self.done += 1
        key = asked_about.key
        latest = issues.get_issue(self._desk.cache, key)
        if latest is None:
            return
        if latest == asked_about:
            assess.store(self._desk, fetched.issue, self._scope, fetched.histories, fetched.filing)
            if fetched.comments_read:
                self._desk.cache.forget(_UNREAD, key)
        else:
            assess.store(self._desk, latest, self._scope, fetched.histories)
        self.unreachable += [
            history.reason
            for history in (fetched.histories or {}).values()
            if isinstance(history, NoHistory) and history.transient
        ]


def _tests(filing: Filing | None) -> set[str]:
    return {test.id for test in filing.tests} if filing else set()
