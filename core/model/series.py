"""A test's history."""

from msgspec import Struct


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


class NoHistory(Struct, frozen=True):
    """Why a test has no series. It is never the same as an empty one."""

    reason: str
    transient: bool = False  # worth asking again at the next sync


History = Series | NoHistory
