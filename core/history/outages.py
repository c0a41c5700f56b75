"""Which hosts are not worth waiting for."""

import threading
from collections import Counter

from perftriage.core.clock import Clock

_FAILURES_TO_REST = 3
_REST_SECONDS = 30


class Outages:
    """Remembers the hosts that failed in one run. Thread-safe.

    Waiting for a host that hangs is costly, so it is given up for the run. One that refuses
    connections fails at once, and is only left alone for a while.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._replies: Counter[str] = Counter()
        self._failures: dict[str, tuple[int, float]] = {}  # how many in a row, and the last when
        self._hanging: set[str] = set()

    def is_down(self, host: str) -> bool:
        count, when = self._failures.get(host, (0, 0.0))
        is_resting = count >= _FAILURES_TO_REST and 0 <= self._clock.now() - when < _REST_SECONDS
        return is_resting or host in self._hanging

    def replies(self, host: str) -> int:
        return self._replies[host]

    def record_reply(self, host: str) -> None:
        with self._lock:
            self._replies[host] += 1
            self._failures.pop(host, None)
            self._hanging.discard(host)

    def record_failure(self, host: str) -> int:
        """Returns how many requests have failed in a row."""
        with self._lock:
            count = self._failures.get(host, (0, 0.0))[0] + 1
            self._failures[host] = (count, self._clock.now())
            return count

    def record_timeout(self, host: str, replies_before: int) -> None:
        """If the host answered other requests meanwhile, only this one may have been slow."""
        if self.record_failure(host) >= _FAILURES_TO_REST or self.replies(host) == replies_before:
            self._hanging.add(host)
