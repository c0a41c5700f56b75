"""Keeping to the rate limits. The count is in the journal, so it outlives a process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from perftriage.core.clock import HOUR, MINUTE, Clock
from perftriage.core.errors import RateLimitError
from perftriage.core.store import outbox
from perftriage.core.store.journal import Journal


class WriteLimits(Struct, frozen=True):
    per_minute: int
    per_hour: int

    def next_turn(self, sent: Sequence[float], now: float, writes: int = 1) -> float:
        """The first moment with room for `writes` more within the hour. `sent` is in order."""
        turn = max(now, sent[-1] + MINUTE / self.per_minute) if sent else now
        in_the_way = self.per_hour - min(writes, self.per_hour) + 1
        return max(turn, sent[-in_the_way] + HOUR) if len(sent) >= in_the_way else turn

    def finish(self, sent: Sequence[float], now: float, plan_sizes: Iterable[int]) -> float:
        """When the last write would go. No plan starts until the hour has room for all of it."""
        times = list(sent)
        for size in plan_sizes:
            for position in range(size):
                now = self.next_turn(times, now, 1 if position else size)
                times.append(now)
        return now


_WORTH_SHOWING_SECONDS = 2.0
_MOST_LIMITS_IN_A_ROW = 6
_LONGEST_BACK_OFF = 15 * MINUTE
_LONGEST_HOLD = HOUR + MINUTE  # GitHub's limits are hourly
_LONGEST_NAP = MINUTE  # a sleep does not count the time that a laptop spends suspended


def held_until(journal: Journal, now: float) -> float:
    """When GitHub's Retry-After ends. One too far off was noted by a clock that was wrong."""
    until = outbox.executor(journal).held_until
    return until if until - now <= _LONGEST_HOLD else 0.0


class Throttle:
    def __init__(
        self, journal: Journal, clock: Clock, pace: WriteLimits, on_wait: Callable[[], None]
    ) -> None:
        self._journal, self._clock, self._pace, self._on_wait = journal, clock, pace, on_wait
        self._limits_in_a_row = 0

    def await_turn(self, writes: int) -> None:
        now = self._clock.now()
        outbox.follow_clock_back(self._journal, now)
        self.sleep_until(
            self._pace.next_turn(outbox.recent_writes(self._journal, now), now, writes)
        )

    def await_release(self) -> None:
        """Waits out GitHub's Retry-After, during which not even a read is sent."""
        if outbox.executor(self._journal).held_until:
            now = self._clock.now()
            outbox.follow_clock_back(self._journal, now)
            self.sleep_until(held_until(self._journal, now))
            outbox.hold(self._journal, 0)  # or a clock that is set back would revive it

    def obey(self, limit: RateLimitError) -> None:
        """Hold for longer each time, and give up before pressing on earns a ban."""
        seconds = limit.retry_after * 2**self._limits_in_a_row
        self._limits_in_a_row += 1
        giving_up = self._limits_in_a_row >= _MOST_LIMITS_IN_A_ROW
        longest = max(limit.retry_after, _LONGEST_BACK_OFF)
        now = self._clock.now()
        if outbox.recent_writes(self._journal, now)[-1:] < [now - 1]:
            outbox.count_write(self._journal, now)  # a refused read: the last write dates the hold
        outbox.hold(self._journal, now + min(seconds, longest, _LONGEST_HOLD))
        if giving_up:
            raise limit

    @contextmanager
    def counted(self) -> Iterator[None]:
        """Around one write. It counts even if we are killed; the next is spaced from its end."""
        outbox.count_write(self._journal, self._clock.now())
        try:
            yield
        finally:
            outbox.redate_last_write(self._journal, self._clock.now())
        self._limits_in_a_row = 0

    def sleep_until(self, moment: float) -> None:
        """Never sleeps for longer than was left at the start, whatever the clock does."""
        left = moment - self._clock.now()
        if left >= _WORTH_SHOWING_SECONDS:
            self.announce(moment)
        while left > 0:
            nap = min(left, _LONGEST_NAP)
            self._clock.sleep(nap)
            left = min(left - nap, moment - self._clock.now())

    def announce(self, moment: float) -> None:
        if outbox.executor(self._journal).waiting_until != moment:
            outbox.note_wait(self._journal, moment)
            self._on_wait()
