"""The outbox holds the issues that it writes to, so that two outboxes take turns.

A hold can only delay a write. The second outbox then finds on GitHub that the work is done.
"""

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.team.exchange import Exchange, exchange
from perftriage.core.desk.team.status import is_live, own_holder
from perftriage.core.locks import waiting_for
from perftriage.core.model.team import Hold

_HOLD_SECONDS = 3 * MINUTE
_RENEW_SECONDS = MINUTE
_LOOK_SECONDS = 2.0


class OutboxHolds:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._holder = desk, own_holder(desk, "outbox")
        self._is_alone = not desk.settings.team.record  # or the record is out of reach
        self._ours: set[str] = set()
        self._theirs: dict[str, str] = {}  # by issue, whose outbox holds it
        self._looked_at = 0.0
        self._has_told = False

    def may_begin(self, key: str) -> bool:
        age = abs(self._desk.clock.now() - self._looked_at)
        holds_for = _RENEW_SECONDS if key in self._ours else _LOOK_SECONDS * (key in self._theirs)
        if not self._is_alone and age >= holds_for:
            self._is_alone = bool(exchange(self._desk, self._take).error)
            self._looked_at = self._desk.clock.now()
        if self._is_alone or key in self._ours:
            return True
        if not self._has_told and key in self._theirs:
            self._has_told = True
            self._desk.say_waiting(waiting_for(f"{self._theirs[key]}'s outbox"))
        return False

    def end(self) -> None:
        """Also tells colleagues what was done."""
        self._ours = set()
        exchange(self._desk, lambda session: session.push(self._holder))

    def _take(self, session: Exchange) -> None:
        """Holds all that is in the outbox and in no colleague's."""
        keys = {one.key for one in audit.unfinished(self._desk) if one.state.active}
        session.fetch()
        while True:
            now, holds = self._desk.clock.now(), session.bookmark.holds
            others = (h for name, h in holds.items() if name != self._holder and is_live(h, now))
            self._theirs = {key: h.by for h in others if h.is_writing for key in h.issues}
            self._ours = keys - self._theirs.keys()
            hold, issues = holds.get(self._holder), tuple(sorted(self._ours))
            is_fresh = hold and hold.until - now > _HOLD_SECONDS - _RENEW_SECONDS
            if not (hold and is_fresh and hold.issues == issues):
                hold = Hold(session.account, round(now + _HOLD_SECONDS), issues, is_writing=True)
            if session.push(self._holder, hold if issues else None, issues):
                return
