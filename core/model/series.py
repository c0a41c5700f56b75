"""A test's history."""

from enum import StrEnum

from msgspec import Struct


class Failure(StrEnum):
    """The least telling comes first."""

    ABSENT = "absent"  # the source has nothing for this test, or was not reached
    REFUSED = "refused"  # it answered, but not with the series
    NOT_UNDERSTOOD = "not understood"


class NoHistory(Struct, frozen=True):
    """Why a test has no series. It is never the same as an empty one."""

    reason: str
    transient: bool = False  # worth asking again at the next sync
    failure: Failure = Failure.ABSENT
    page: str = ""  # the link that was followed
    since: float = 0.0  # when it first failed in this way
    brief: str = ""  # the reason in a word or two, such as "HTTP 403"


NOT_FETCHED = NoHistory("The history has not been fetched yet.", transient=True)


class PageVersion(Struct, frozen=True, array_like=True):
    """The page that a series was read from, and what to ask the host to learn if it changed."""

    link: str
    address: str  # after redirects
    condition: tuple[str, str] | None = None  # a request header


class Series(Struct, frozen=True):
    """Parallel columns, oldest first, with finite values. A column the source lacks is empty."""

    values: tuple[float, ...]
    unit: str | None = None
    dates: tuple[float, ...] = ()
    commits: tuple[str, ...] = ()
    harness_commits: tuple[str, ...] = ()  # of the benchmark repository
    machines: tuple[str, ...] = ()  # machine and OS, in any wording that changes when they do
    higher_is_better: bool = False
    source: str = ""  # for people: "lab page", "Kusto", a file's name
    page: PageVersion | None = None
    fetched_at: float = 0.0  # set when it is stored
    kept_because: NoHistory | None = None  # a later fetch failed


History = Series | NoHistory


def failure_of(history: History) -> NoHistory | None:
    """Why the latest fetch gave no series, even if an older one was kept."""
    return history.kept_because if isinstance(history, Series) else history


class Unread(Struct, frozen=True, array_like=True):
    brief: str
    reason: str


class Failures(Struct, frozen=True, array_like=True):
    """What went wrong in reading one report and its histories."""

    tried: int  # the tests that should have a history
    failed: int
    lacks_links: bool = False
    odd_name: str = ""  # the first
    pages_not_understood: frozenset[str] = frozenset()
    unread: dict[str, Unread] = {}  # each other history that failed, by its page or else its test
    series_kept: int = 0
