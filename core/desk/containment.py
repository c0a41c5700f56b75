"""Whether a lead's culprit lies in a sibling's range, which overlapping dates cannot tell."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from perftriage.core.desk import Desk
from perftriage.core.errors import OfflineError, PerftriageError, RateLimitError
from perftriage.core.model.filing import CommitRange, same_commit

_deferred: ContextVar[set[CommitRange] | None] = ContextVar("deferred ranges", default=None)


@contextmanager
def deferring_ranges() -> Iterator[set[CommitRange]]:
    """Keep every grouping inside off the network. Gives the ranges that it had to do without."""
    ranges: set[CommitRange] = set()
    token = _deferred.set(ranges)
    try:
        yield ranges
    finally:
        _deferred.reset(token)


def list_ranges(desk: Desk, ranges: Iterable[CommitRange]) -> bool:
    """Ask GitHub for deferred ranges. True when a grouping would now know more."""
    from perftriage.core.desk.commit_sources import Repository

    repository, learnt = Repository.of_code(desk), False
    for commits in ranges:
        try:
            repository.commits(commits)
            repository.commits(commits, ask=False)  # a range between branch names is not kept
        except (OfflineError, RateLimitError):
            break
        except PerftriageError:
            continue
        learnt = True
    return learnt


class Containment:
    """The `holds` of one grouping. Each range is listed once, from the clone or the cached API."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._listed: dict[CommitRange, list[str] | None] = {}
        self._unreachable = False

    def __call__(self, commits: CommitRange, sha: str) -> bool | None:
        if commits not in self._listed:
            self._listed[commits] = None if self._unreachable else self._list(commits)
        listed = self._listed[commits]
        return any(same_commit(sha, one) for one in listed) if listed else None

    def _list(self, commits: CommitRange) -> list[str] | None:
        from perftriage.core.desk.commit_sources import Repository

        deferred = _deferred.get()
        try:
            listed = Repository.of_code(self._desk).commits(commits, ask=deferred is None)
        except PerftriageError as error:
            if deferred is not None:
                deferred.add(commits)
            self._unreachable = isinstance(error, OfflineError | RateLimitError)
            return None
        return [commit.sha for commit in listed]
