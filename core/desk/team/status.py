"""How things stand with the team's record. It reads only the stores, so the first frame may ask."""

import hashlib
import platform

from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.model.team import Hold, RecordStatus
from perftriage.core.store import shared
from perftriage.core.store.notes import Namespace
from perftriage.core.store.shared import RecordBookmark

HOLD_SECONDS = 30 * MINUTE
RECORD_STATUS = Namespace("record status", RecordStatus)


def last_exchange(desk: Desk) -> RecordStatus:
    is_used = bool(desk.settings.team.record)
    return (RECORD_STATUS.get(desk.cache) if is_used else None) or RecordStatus()


def bookmark_of(desk: Desk) -> RecordBookmark:
    return shared.BOOKMARK.get(desk.journal, "") or RecordBookmark()


def has_news_to_share(desk: Desk) -> bool:
    return bool(desk.settings.team.record) and not desk.read_only and shared.has_news(desk.journal)


def is_live(hold: Hold, now: float) -> bool:
    """One from a clock that is far ahead would never lapse, so it does not count."""
    return now < hold.until < now + 2 * HOLD_SECONDS


def own_holder(desk: Desk, work: str = "night") -> str:
    """The same after a restart, which so meets no hold of its own."""
    parts = (desk.journal.position()[0], platform.node(), desk.settings.github.issues, work)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]


def held_issues(desk: Desk) -> dict[str, str]:
    """The issues that other investigations are measuring, each with whose it is."""
    if not (desk.settings.team.record and (holds := bookmark_of(desk).holds)):
        return {}
    now, own = desk.clock.now(), own_holder(desk)
    live = (hold for name, hold in holds.items() if name != own and is_live(hold, now))
    return {key: hold.by for hold in live if not hold.is_writing for key in hold.issues}
