"""Reading GitHub. Every method is safe to call from several threads."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import httpx
from msgspec import Struct

from perftriage.core.clock import format_iso
from perftriage.core.errors import AuthError
from perftriage.core.github.errors import AppRefusedError, RefusedError
from perftriage.core.github.http import HOW_TO_SIGN_IN, GitHubSession, parse_json, resolve_link
from perftriage.core.github.shapes import (
    Repository,
    commented_number,
    field,
    names_in,
    read_comment,
    read_issue,
    read_repository,
    repo_of,
)
from perftriage.core.model.approval import Permissions
from perftriage.core.model.issue import APP_LOGIN, Comment, Issue, IssueRef

T = TypeVar("T")
_PER_PAGE = 100
_SHELF = "etag"
_SCOPELESS_TOKENS = ("github_pat_", "ghu_", "ghs_")


class Notes(Protocol):
    """Where pages are kept, so that an unchanged one costs a 304."""

    def recall(self, shelf: str, name: str, record_type: type[T]) -> T | None: ...

    def remember(self, shelf: str, name: str, record: Any) -> None: ...


class _KeptPage(Struct, frozen=True):
    url: str
    etag: str
    next_url: str
    compressed: bytes


class GitHub:
    def __init__(
        self, wire: GitHubSession, notes: Notes | None = None, *, sparing: bool = False
    ) -> None:
        self._wire = wire
        self._notes = notes
        self._sparing = sparing
        self._login = ""

    def sparing(self) -> "GitHub":
        """Returns a client for bulk reading, which stops short of the hourly reserve."""
        return GitHub(self._wire, self._notes, sparing=True)

    @property
    def has_token(self) -> bool:
        return self._wire.token is not None

    def get_json(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        return parse_json(self._get(self._wire.url(path, params)).content)

    def pages(self, path: str, params: Mapping[str, Any] | None = None) -> Iterator[Any]:
        """The JSON of each page."""
        return self._pages(self._wire.url(path, params))

    def issue_pages(
        self,
        repo: str,
        *,
        state: str = "open",
        since: float | None = None,
        labels: Sequence[str] = (),
        on_problem: Callable[[str], None] = lambda problem: None,
    ) -> Iterator[list[Issue]]:
        """Newest first (with `since`, last changed first), without pull requests or comments."""
        path = f"repos/{repo}/issues"
        params: dict[str, Any] = {"state": state, "per_page": _PER_PAGE}
        if labels:
            params["labels"] = ",".join(labels)
        # `since` moves on with every sync; leaving it out of the name overwrites the old pages.
        keep_as = f"{self._wire.url(path, params)} {'all' if since is None else 'changes'}"
        if since is not None:
            params |= {"since": format_iso(since), "sort": "updated", "direction": "desc"}
        for page in self._pages(self._wire.url(path, params), keep_as):
            yield _issues_in(page, repo, on_problem)

    def open_issue_pages(
        self, repo: str, start_at: str, on_problem: Callable[[str], None]
    ) -> Iterator[tuple[list[Issue], str]]:
        """Yields each page, newest first, with the `start_at` of the next. The last has ""."""
        url = self._wire.url(f"repos/{repo}/issues", {"state": "open", "per_page": _PER_PAGE})
        for page, following in self._linked_pages(start_at or url, "" if start_at else url):
            yield _issues_in(page, repo, on_problem), following

    def last_change(self, repo: str) -> float:
        """Returns when any of the repository's issues last changed, or 0."""
        params = {"state": "all", "sort": "updated", "direction": "desc", "per_page": 1}
        read = (read_issue(i, repo) for i in _listed(self.get_json(f"repos/{repo}/issues", params)))
        return max((issue.updated_at for issue in read if issue), default=0.0)

    def issue(self, ref: IssueRef) -> Issue:
        """Follows a transfer, so the result's `ref` may differ. Comments are left out."""
        reply = self._get(self._wire.url(f"repos/{ref.repo}/issues/{ref.number}"))
        item = parse_json(reply.content)
        repo = repo_of(item, str(reply.url)) if reply.history else ref.repo
        same_number = field(item, "number", 0) == ref.number
        if repo != ref.repo and same_number and self.repository(ref.repo).name == repo:
            repo = ref.repo  # renamed, not transferred
        if not repo or (issue := read_issue(item, repo)) is None:
            raise RefusedError(f"GitHub's reply for {ref} is not an issue. Check github.api_url.")
        return issue

    def comments(self, ref: IssueRef, *, inline: bool = False) -> tuple[Comment, ...]:
        """Oldest first. `inline` gives those on the lines of a pull request's diff instead."""
        path = f"repos/{ref.repo}/{'pulls' if inline else 'issues'}/{ref.number}/comments"
        items = (i for page in self.pages(path, {"per_page": _PER_PAGE}) for i in _listed(page))
        return tuple(comment for item in items if (comment := read_comment(item)))

    def comment_pages(
        self, repo: str, since: float | None = None, *, inline: bool = False
    ) -> Iterator[list[tuple[int, Comment]]]:
        """Yields a repository's comments, each with its issue's number, by their last change.

        They run forwards from `since`, or without it backwards from the newest.
        """
        order = {"direction": "asc", "since": format_iso(since)} if since else {"direction": "desc"}
        params = {"per_page": _PER_PAGE, "sort": "updated", **order}
        url = self._wire.url(f"repos/{repo}/{'pulls' if inline else 'issues'}/comments", params)
        for page in self._pages(url, "" if since else url):
            read = ((commented_number(item), read_comment(item)) for item in _listed(page))
            yield [(number, comment) for number, comment in read if comment]

    def labels(self, repo: str) -> list[str]:
        url = self._wire.url(f"repos/{repo}/labels", {"per_page": _PER_PAGE})
        return [name for page in self._pages(url, url) for name in names_in(_listed(page), "name")]

    def login(self) -> str:
        if not self.has_token:
            raise AuthError(f"There is no GitHub token. {HOW_TO_SIGN_IN}")
        try:
            self._login = self._login or field(self.get_json("user"), "login", "")
        except AppRefusedError:
            self._login = APP_LOGIN
        if not self._login:
            raise RefusedError("GitHub did not say whose token this is. Check github.api_url.")
        return self._login

    def repository(self, repo: str) -> Repository:
        return read_repository(self.get_json(f"repos/{repo}"), repo)

    def permissions(self, repo: str) -> Permissions | None:
        """The account's rights; a token may have fewer. None without a token, and for an app."""
        return self.repository(repo).permissions

    def token_may_write(self, repo: str) -> bool | None:
        """Whether the token's scopes allow writing. None if it has none, as a fine-grained one."""
        reply, token = self._get(self._wire.url(f"repos/{repo}")), self._wire.token
        told = reply.headers.get("x-oauth-scopes")
        if told is None or token is None or token.reveal().startswith(_SCOPELESS_TOKENS):
            return None
        private = field(parse_json(reply.content), "private", False)
        scopes = {scope.strip() for scope in told.split(",")}
        return "repo" in scopes or ("public_repo" in scopes and not private)

    def _get(self, url: str, etag: str = "") -> httpx.Response:
        if self._sparing:
            self._wire.check_reserve()
        return self._wire.get(url, etag)

    def _pages(self, url: str, keep_as: str = "") -> Iterator[Any]:
        return (document for document, _ in self._linked_pages(url, keep_as))

    def _linked_pages(self, url: str, keep_as: str) -> Iterator[tuple[Any, str]]:
        seen: set[str] = set()
        while url:
            if url in seen:
                raise RefusedError("GitHub's pages go round in a circle. Try again later.")
            seen.add(url)
            document, url = self._page(url, keep_as and f"{keep_as} {len(seen)}")
            yield document, url

    def _page(self, url: str, keep_as: str) -> tuple[Any, str]:
        """A page's JSON and the next page's address."""
        notes = self._notes if keep_as else None
        kept = notes.recall(_SHELF, keep_as, _KeptPage) if notes else None
        reply = self._get(url, kept.etag if kept and kept.url == url else "")
        link = reply.links.get("next", {}).get("url")
        next_url = resolve_link(reply, link) if link else ""
        if kept and reply.status_code == 304:
            return parse_json(zlib.decompress(kept.compressed)), next_url or kept.next_url
        document = parse_json(reply.content)
        # A last page that is full can gain a successor without changing, so it is not kept.
        may_grow = not next_url and len(_listed(document) if notes else ()) >= _PER_PAGE
        if notes and not may_grow and (etag := reply.headers.get("etag")):
            page = _KeptPage(url, etag, next_url, zlib.compress(reply.content, 1))
            notes.remember(_SHELF, keep_as, page)
        return document, next_url


def _issues_in(page: Any, repo: str, on_problem: Callable[[str], None]) -> list[Issue]:
    items = [item for item in _listed(page) if not _is_pull(item)]
    issues = [issue for item in items if (issue := read_issue(item, repo))]
    if len(issues) < len(items):
        on_problem(f"{repo} listed something that is not an issue; it was left out.")
    return issues


def _listed(page: Any) -> list[Any]:
    if not isinstance(page, list):
        raise RefusedError(
            "GitHub's reply is not the list that was asked for. Check github.api_url."
        )
    return page


def _is_pull(item: Any) -> bool:
    return isinstance(item, dict) and item.get("pull_request") is not None
