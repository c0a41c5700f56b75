"""Finding a draft that is filed already, by anyone, without listing the repository each time."""

import re
from contextlib import suppress

from msgspec import Struct

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub, Notes
from perftriage.core.model.issue import Issue, IssueRef

_NAMESPACE = "filings"
_MARKER = re.compile(r"<!-- perftriage:[0-9a-f]+ -->")  # anywhere: a person may add text after it
_FIRST_LISTING_REACH = 90 * DAY
_OVERLAP = 10 * MINUTE  # for an issue that shows in the listing late


class _Index(Struct, frozen=True):
    newest_change: float  # by GitHub's clock
    numbers: dict[str, int]  # by marker


class Filings:
    """An index of each repository's marked issues. Only the first use lists 90 days."""

    def __init__(self, github: GitHub, notes: Notes, origin: str) -> None:
        self._github, self._notes, self._origin = github, notes, origin

    def find(self, repo: str, marker: str, now: float) -> Issue | None:
        if number := self._updated_index(repo, now).numbers.get(marker):
            with suppress(NotFoundError):
                return self._github.issue(IssueRef(repo, number))
        return None

    def _updated_index(self, repo: str, now: float) -> _Index:
        name = f"{self._origin} {repo.lower()}"
        kept = self._notes.recall(_NAMESPACE, name, _Index) or _Index(0, {})
        newest, numbers = kept.newest_change, dict(kept.numbers)
        since = newest - _OVERLAP if newest else (now - _FIRST_LISTING_REACH) // DAY * DAY
        for page in self._github.issue_pages(repo, state="all", since=since):
            for issue in page:
                newest = max(newest, issue.updated_at)
                numbers |= dict.fromkeys(_MARKER.findall(issue.body), issue.number or 0)
        index = _Index(newest, numbers)
        self._notes.remember(_NAMESPACE, name, index)
        return index
