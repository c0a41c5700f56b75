"""An issue that was handed over: what its comment tells other consoles, and what has come of it.

`MarkedCulprit` and `Acknowledgement` are stored in the journal.
"""

from enum import StrEnum

from msgspec import Struct

from perftriage.core.clock import DAY
from perftriage.core.model.evidence import Blame, Evidence, Level
from perftriage.core.model.issue import Comment
from perftriage.core.model.thread import Remark

SILENT_AFTER = 14 * DAY


class MarkedCulprit(Struct, frozen=True):
    """A culprit, as a hand-over comment carries it."""

    sha: str
    level: Level
    pull: int | None
    tests: int  # a bit for each of the report's tests, in the order of their ids
    is_withdrawn: bool = False  # the comment is a correction


class Accusation(Struct, frozen=True):
    """A commit that a comment on the issue has named as its culprit."""

    commit: Blame
    tests: tuple[str, ...] = ()  # their ids, if the comment's hidden line tells them
    at: float = 0.0
    assigned: tuple[str, ...] = ()  # those of its people who are assigned to the issue
    against: Evidence | None = None  # a person has since ruled it out, or named another cause
    is_withdrawn: bool = False  # a correction has been posted
    is_found_again: bool = False  # a measurement has blamed it since that word


class PullThread(Struct, frozen=True):
    """The comments on a culprit's pull request. Those from before the hand-over may be missing."""

    read_at: float
    comments: tuple[Comment, ...]


class News(StrEnum):
    """The most pressing first."""

    REPLY = "reply"
    CLOSED = "closed"
    RECOVERED = "recovered"
    SILENT = "silent"


class Acknowledgement(Struct, frozen=True):
    """What the triager had seen of a handed-over issue."""

    at: float = 0.0
    reply_id: int = 0
    closed: bool = False
    recovered: bool = False
    reply_at: float = 0.0


class HandOver(Struct, frozen=True):
    by: str
    at: float
    culprits: tuple[str, ...] = ()  # the commits that its comments name, and have not withdrawn
    reply: Remark | None = None  # the newest that the triager has not answered
    reply_id: int = 0
    reply_at: float = 0.0
    last_word_at: float = 0.0  # of anyone's newest comment, or of the hand-over
    closed_as: str = ""  # such as "completed"; empty while it is open
    recovered: bool = False
    seen: Acknowledgement = Acknowledgement()
    pulls: tuple[int, ...] = ()  # those that were told of it
    reply_on: int | None = None  # the pull request, if `reply` was made there
    is_withdrawn: bool = False  # every culprit that it has named, so the search goes on

    def news(self, now: float) -> list[News]:
        """What has not been acknowledged. An acknowledged silence is news again in two weeks."""
        seen = self.seen
        is_quiet = now - max(self.last_word_at, seen.at) >= SILENT_AFTER
        holds = {
            News.REPLY: self.reply_id not in (0, seen.reply_id) and self.reply_at >= seen.reply_at,
            News.CLOSED: bool(self.closed_as) and not seen.closed,
            News.RECOVERED: self.recovered and not seen.recovered,
            News.SILENT: is_quiet and not self.closed_as,
        }
        return [news for news in News if holds[news]]

    def acknowledgement(self, now: float) -> Acknowledgement:
        last = self if News.REPLY in self.news(now) else self.seen
        is_closed = bool(self.closed_as)
        return Acknowledgement(now, last.reply_id, is_closed, self.recovered, last.reply_at)

    def is_finished(self, now: float) -> bool:
        return bool(self.closed_as) and not self.news(now)

    def describe(self, now: float) -> str:
        """Its news in a line, with a reply's words last, as they may be cut."""
        where = "on the PR, " if self.reply_on else ""
        wording = {
            News.CLOSED: f"closed as {self.closed_as}",
            News.RECOVERED: "recovered",
            News.SILENT: f"silent for {(now - self.last_word_at) // DAY:.0f} days",
            News.REPLY: where + self.reply.brief if self.reply else "",
        }
        news = self.news(now)
        return " · ".join(text for kind, text in wording.items() if kind in news)
