from perftriage.core.clock import Clock, parse_iso

START = parse_iso("2026-06-11T09:00:00")


class FakeClock(Clock):
    """Time passes only when something sleeps."""

    def __init__(self, start=START):
        self.moment = start

    def now(self):
        return self.moment

    def sleep(self, seconds):
        self.moment += max(seconds, 0)
