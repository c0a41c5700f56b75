"""Reading the comments of many issues in few requests.

A repository's list of comments gives 100 to a request, but closed issues' comments are mixed in,
and it can be entered only by time. So one issue is read alone, which shows when its comments were
made, and the list is read from that time for as long as each page saves a request.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.github.errors import RefusedError, UnclearError
from perftriage.core.model.issue import Comment, Issue, IssueRef

_FEW = 5  # so few issues are read one by one
_STAKE = 0.1  # requests an issue that may be lost on pages which turn out to save nothing


def with_comments(github: GitHub, issues: Iterable[Issue]) -> Iterator[list[Issue]]:
    """Yields the issues that each request completes, which may be none."""
    by_repo = defaultdict(list)
    for issue in issues:
        by_repo[issue.repo].append(issue)
    for repo, of_repo in by_repo.items():
        yield from _ThreadReader(github, repo, of_repo).read()


class _ThreadReader:
    def __init__(self, github: GitHub, repo: str, issues: list[Issue]) -> None:
        self._github, self._repo = github, repo
        oldest_first = sorted(issues, key=lambda issue: (issue.created_at, issue.number))
        self._waiting = {issue.number or 0: issue for issue in oldest_first}
        self._found: dict[int, dict[int, Comment]] = defaultdict(dict)
        self._entered: list[tuple[float, float]] = []  # the spans of time that have been read
        self._credit = _STAKE * len(issues)  # grows by the requests saved, shrinks by those lost

    def read(self) -> Iterator[list[Issue]]:
        yield from self._follow_list(since=None)
        while self._waiting:
            number = next(iter(self._waiting))
            issue = self._waiting.pop(number)
            try:
                comments = self._github.comments(IssueRef(self._repo, number))
            except NotFoundError:
                yield [issue]  # it has just moved; the next listing will show that
                continue
            yield [replace(issue, comments=comments)]
            unseen = (c for c in comments if c.id not in self._found[number])
            for moment in sorted(map(changed_at, unseen)):
                if not any(start <= moment <= end for start, end in self._entered):
                    yield from self._follow_list(since=moment)

    def _follow_list(self, since: float | None) -> Iterator[list[Issue]]:
        """Reads forwards from `since`, or without it backwards from the newest comment."""
        if not self._worth_a_page():
            return
        reached = since or 0.0
        try:
            for page in self._github.comment_pages(self._repo, since):
                saved = sum(self._keep(number, comment) for number, comment in page)
                self._credit += saved - 1
                yield self._completed({number for number, _ in page})
                reached = max([reached, *(changed_at(comment) for _, comment in page)])
                # The list cannot be entered in the middle of a second, so that is read through.
                if not self._worth_a_page() or (saved < 1 and reached != since):
                    break
        except (NotFoundError, RefusedError):
            self._credit -= 1  # the server has no such list, or will not page so deep
        except UnclearError:
            self._credit = 0  # it failed after slow retries, so it is not asked again
        if since is not None:
            self._entered.append((since, reached))

    def _worth_a_page(self) -> bool:
        return len(self._waiting) > _FEW and self._credit > 0

    def _keep(self, number: int, comment: Comment) -> float:
        """Returns the share of a request that the comment saves."""
        if number not in self._waiting or comment.id in self._found[number]:
            return 0
        self._found[number][comment.id] = comment
        return 1 / max(self._waiting[number].comment_count, 1)

    def _completed(self, numbers: set[int]) -> list[Issue]:
        completed = []
        for number in sorted(numbers):
            issue = self._waiting.get(number)
            if issue and len(found := self._found[number]) >= issue.comment_count:
                del self._waiting[number], self._found[number]
                completed.append(replace(issue, comments=tuple(found[n] for n in sorted(found))))
        return completed


def changed_at(comment: Comment) -> float:
    return comment.updated_at or comment.created_at or 0.0
