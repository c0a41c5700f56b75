"""When the next write may go, under the configured limits."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from perftriage.core.clock import HOUR, MINUTE


class Pace(Struct, frozen=True):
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
