"""The simulated GitHub's requests, and its replies in the shapes of the real one."""

import hashlib
import re
from collections.abc import Container, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import msgspec
from msgspec import Struct

from perftriage.core.clock import format_iso
from perftriage.core.model.issue import Comment
from perftriage.core.sandbox.github.state import IssueEntry, Repo

_ENTERPRISE_PREFIX = re.compile("^/api(/v3)?(?=/)")


class Call(Struct, frozen=True):
    method: str
    address: str
    body: bytes
    login: str  # "" without a token
    etag: str = ""

    @property
    def params(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.address).query))

    @classmethod
    def of(cls, request: httpx.Request, login: str) -> "Call":
        etag = request.headers.get("if-none-match", "")
        return cls(request.method, str(request.url), request.read(), login, etag)

    @property
    def path(self) -> str:
        """Still percent-encoded, and without an Enterprise Server's prefix."""
        return _ENTERPRISE_PREFIX.sub("", urlsplit(self.address).path)

    @property
    def api(self) -> str:
        return self.address.partition("?")[0].removesuffix(self.path)

    @property
    def document(self) -> dict[str, Any]:
        try:
            return msgspec.json.decode(self.body, type=dict[str, Any])
        except msgspec.DecodeError:
            raise RefusalError(400, "Problems parsing JSON") from None


class RefusalError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.reply = reply(status, {"message": message, "status": str(status)}, headers)


def reply(
    status: int, document: object, headers: Mapping[str, str] | None = None
) -> httpx.Response:
    all_headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return httpx.Response(status, content=msgspec.json.encode(document), headers=all_headers)


def page_reply(call: Call, items: object, next_page: Mapping[str, object] | None) -> httpx.Response:
    """There is never a `last` link. A 304 has no links at all."""
    page = reply(200, items)
    etag = f'W/"{hashlib.sha1(page.content).hexdigest()}"'
    if call.etag == etag:
        return httpx.Response(304, headers={"ETag": etag})
    page.headers["ETag"] = etag
    if next_page:
        query = urlencode({**call.params, **next_page})
        page.headers["Link"] = f'<{call.api}{call.path}?{query}>; rel="next"'
    return page


def labels_json(names: tuple[str, ...]) -> list[dict[str, str]]:
    return [{"name": name, "color": "ededed"} for name in names]


def repo_json(repo: Repo, open_count: int, signed_in: bool) -> dict[str, object]:
    rights = {"pull": True, "triage": repo.access != "read", "push": repo.access == "push"}
    return {
        "id": repo.id,
        "node_id": repo.node_id,
        "full_name": repo.name,
        "private": repo.private,
        "default_branch": "main",
        "open_issues_count": open_count,
        **({"permissions": {**rights, "admin": False}} if signed_in else {}),
    }


def issue_json(entry: IssueEntry, api: str) -> dict[str, object]:
    issue = entry.issue
    return {
        "id": issue.id,
        "node_id": issue.node_id,
        "url": f"{api}/repos/{issue.repo}/issues/{issue.number}",
        "repository_url": f"{api}/repos/{issue.repo}",
        "html_url": issue.url,
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "user": {"login": issue.author},
        "state": "open" if issue.is_open else "closed",
        "state_reason": issue.state_reason or None,
        "locked": issue.locked,
        "labels": labels_json(issue.labels),
        "assignees": [{"login": login} for login in issue.assignees],
        "comments": issue.comment_count,
        "created_at": format_iso(issue.created_at),
        "updated_at": format_iso(issue.updated_at),
        **({"pull_request": {"html_url": issue.url}} if entry.is_pull else {}),
    }


def comment_json(comment: Comment, members: Container[str]) -> dict[str, object]:
    by_bot = comment.author.endswith("[bot]")
    return {
        "id": comment.id,
        "user": {"login": comment.author, "type": "Bot" if by_bot else "User"},
        "author_association": "MEMBER" if comment.author in members else "NONE",
        "body": comment.body,
        "created_at": format_iso(comment.created_at or 0),
        "updated_at": format_iso(comment.updated_at or comment.created_at or 0),
    }
