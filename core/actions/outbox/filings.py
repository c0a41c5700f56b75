"""Finding a draft that is filed already, by anyone, without listing the repository each time."""

import re
from contextlib import suppress

from perftriage.core.clock import DAY, MINUTE
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.store.cache import Cache
from perftriage.core.store.notes import FILINGS

_MARKER = re.compile(r"<!-- perftriage:[0-9a-f]+ -->")  # anywhere: a person may add text after it
_FIRST_LISTING_REACH = 90 * DAY
_OVERLAP = 10 * MINUTE  # for an issue that shows in the listing late


class Filings:
    """An index of each repository's marked issues. Only the first use lists 90 days."""

    def __init__(self, github: GitHub, cache: Cache, origin: str) -> None:
        self._github, self._cache, self._origin = github, cache, origin

    def find(self, repo: str, marker: str, now: float) -> Issue | None:
        if number := self._fetch_numbers(repo, now).get(marker):
            with suppress(NotFoundError):
                return self._github.issue(IssueRef(repo, number))
        return None

    def _fetch_numbers(self, repo: str, now: float) -> dict[str, int]:
        name = f"{self._origin} {repo.lower()}"
        newest, numbers = FILINGS.get(self._cache, name) or (0.0, {})
        since = newest - _OVERLAP if newest else (now - _FIRST_LISTING_REACH) // DAY * DAY
        for page in self._github.issue_pages(repo, state="all", since=since):
            for issue in page:
                newest = max(newest, issue.updated_at)
                numbers |= dict.fromkeys(_MARKER.findall(issue.body), issue.number or 0)
        FILINGS.put(self._cache, name, (newest, numbers))
        return numbers
