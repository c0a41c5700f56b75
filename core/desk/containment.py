"""Whether a lead's culprit lies in a sibling's range, which overlapping dates cannot tell."""

from perftriage.core.desk import Desk
from perftriage.core.errors import OfflineError, PerftriageError, RateLimitError
from perftriage.core.model.filing import CommitRange, same_commit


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

        try:
            return [commit.sha for commit in Repository.of_code(self._desk).commits(commits)]
        except PerftriageError as error:
            self._unreachable = isinstance(error, OfflineError | RateLimitError)
            return None
