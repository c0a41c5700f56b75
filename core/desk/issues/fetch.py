"""Fetching the histories of many issues at once.

Threads only wait for the network. Judging and storing stay on the caller's thread, where they
do not fight over the interpreter or the cache's write lock.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.queue import visible_keys
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.history.source import HistorySource
from perftriage.core.model.series import History
from perftriage.core.store import issues


class Fetcher:
    def __init__(self, desk: Desk, scope: str, sources: Sequence[HistorySource]) -> None:
        self._desk, self._scope, self._sources = desk, scope, sources
        self._width = desk.settings.history.connections
        self._pool = ThreadPoolExecutor(self._width, "fetcher")
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._running: dict[Future[dict[str, History]], str] = {}
        self.taken: set[str] = set()

    @property
    def left(self) -> int:
        return len(self._waiting) + len(self._running)

    @property
    def done(self) -> int:
        return len(self.taken) - self.left

    def add(self, keys: Iterable[str], *, again: bool = False) -> None:
        for key in keys:
            if again or key not in self.taken:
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
                for key, fetched in arrivals:
                    inputs.store_histories(self._desk, key, fetched)
                refresh(self._desk, regroup=False)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _start(self) -> None:
        cache = self._desk.cache
        for key in reversed(visible_keys(self._desk, self._scope)):
            if key in self._waiting:
                self._waiting.move_to_end(key, last=False)
        while self._waiting and len(self._running) < self._width:
            key, _ = self._waiting.popitem(last=False)
            filing = issues.get_filing(cache, key)
            if filing and issues.is_due(cache, key, self._desk.clock.now()):
                fetch = self._pool.submit(inputs.fetch_filed_histories, self._sources, filing)
                self._running[fetch] = key
