"""An investigation's dealings with the record: it holds each event while it measures it.

A hold is lifted by the push that brings the results. If the record is out of reach, the
investigation goes on alone.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.desk.team.exchange import Exchange, exchange
from perftriage.core.desk.team.status import HOLD_SECONDS, bookmark_of, held_issues, own_holder
from perftriage.core.lab.investigation.planner import Candidate
from perftriage.core.model.team import Hold

_LOOK_SECONDS = 2 * MINUTE
_LOOK_SECONDS_WHILE_WAITING = 5.0
_RENEW_SECONDS = HOLD_SECONDS / 3


def not_held(desk: Desk, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Leaves out each event of which a colleague's night holds an issue."""
    held = held_issues(desk)
    events = {one.event for one in candidates if one.question.issue in held or one.event in held}
    return [one for one in candidates if one.event not in events]


class NightHolds:
    """Without a record, every method does nothing, and nothing is held."""

    def __init__(self, desk: Desk, complain: Callable[[str], None]) -> None:
        self._desk, self._complain = desk, complain
        self._is_shared = bool(desk.settings.team.record)
        self._night = own_holder(desk)
        self._candidates: Sequence[Candidate] = ()
        self._events: dict[str, set[str]] = {}  # those that it holds, with their issues
        self._planned_on = ""  # the record's commit
        self._looked_at = self._renewed_at = -float("inf")
        self._is_offline = self._has_ended = False
        self.is_waiting = False  # for an event that another night holds
        self.must_plan_again = False

    def before_planning(self) -> None:
        """Now and then it fetches, shares what was measured, and renews its hold."""
        is_idle = self.is_waiting and not (self._events or self._is_offline)
        pause = _LOOK_SECONDS_WHILE_WAITING if is_idle else _LOOK_SECONDS
        if abs(self._desk.clock.now() - self._looked_at) >= pause:
            self._exchange(self._look)
            self._looked_at = self._desk.clock.now()
        self._planned_on, self.must_plan_again = bookmark_of(self._desk).commit, False
        self._has_ended = False

    def available(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        self._candidates, free = candidates, not_held(self._desk, candidates)
        self.is_waiting = len(free) < len(candidates)
        return free

    def take(self, candidate: Candidate, busy: Iterable[Candidate]) -> bool:
        """False if a colleague was first, or has shared something that may answer the question."""
        if not self._is_shared or self._is_offline or candidate.event in self._events:
            return True
        wanted = self._issues_of(candidate)
        events = {one.event: self._issues_of(one) for one in busy} | {candidate.event: wanted}

        def hold(session: Exchange) -> None:
            if self._desk.read_only:
                session.fetch()
            is_ours = self._push(session, events, wanted)
            has_news = session.received or session.began_at != self._planned_on
            self.must_plan_again = bool(has_news) or not is_ours
            self._planned_on = session.bookmark.commit

        self._exchange(hold)
        return not self.must_plan_again

    def keep_only(self, busy: Iterable[Candidate]) -> None:
        events = {one.event: self._issues_of(one) for one in busy} if self._is_shared else {}
        if self._is_offline:
            self._events = events  # it says so when the record is back
        elif events.keys() != self._events.keys():
            self._exchange(lambda session: self._push(session, events))

    def end(self) -> None:
        """Shares the last results, once."""
        if not self._has_ended:
            self._exchange(lambda session: self._push(session, {}))
        self._has_ended = True

    def _issues_of(self, candidate: Candidate) -> set[str]:
        """Another console may group them otherwise, so a hold names the issues."""
        siblings = (one for one in (candidate, *self._candidates) if one.event == candidate.event)
        return self._events.get(candidate.event) or {one.question.issue for one in siblings}

    def _look(self, session: Exchange) -> None:
        session.fetch()
        self._push(session, self._events)

    def _push(
        self, session: Exchange, events: dict[str, set[str]], wanted: Collection[str] = ()
    ) -> bool:
        now, hold = self._desk.clock.now(), session.bookmark.holds.get(self._night)
        issues = tuple(sorted(set().union(*events.values())))
        if not issues:
            hold = None
        elif not (hold and hold.issues == issues and abs(now - self._renewed_at) < _RENEW_SECONDS):
            hold, self._renewed_at = Hold(session.account, round(now + HOLD_SECONDS), issues), now
        if is_ours := session.push(self._night, hold, wanted):
            self._events = events
        return is_ours

    def _exchange(self, work: Callable[[Exchange], object]) -> None:
        status = exchange(self._desk, work)
        self._is_offline = bool(status.error)
        for line in filter(None, (*status.notices, status.error)):
            self._complain(line)
