"""GitHub's JSON as our records. A field that is missing or has another type reads as empty."""

import re
from typing import Any, TypeVar

from msgspec import Struct

from perftriage.core.clock import parse_iso
from perftriage.core.model.approval import Permissions
from perftriage.core.model.issue import Comment, Issue

T = TypeVar("T", str, int, bool, list[Any], dict[str, Any])
_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_REPO_IN_URL = re.compile(r"/([\w.-]+/[\w.-]+)/(?:issues|pull)/\d+$")


class Repository(Struct, frozen=True):
    name: str  # its current one, if it was renamed
    node_id: str
    permissions: Permissions | None  # None when the server does not say
    open_issues: int | None = None  # with its open pull requests


def field(item: Any, name: str, empty: T) -> T:
    value = item.get(name) if isinstance(item, dict) else None
    return value if type(value) is type(empty) else empty


def names_in(items: Any, name: str) -> tuple[str, ...]:
    """Of labels or people, which come as objects or as plain strings."""
    listed = items if isinstance(items, list) else []
    found = (item if isinstance(item, str) else field(item, name, "") for item in listed)
    return tuple(filter(None, found))


def _moment(item: Any, name: str) -> float:
    try:
        return parse_iso(field(item, name, ""))
    except ValueError:
        return 0.0


def _author(item: Any) -> str:
    return field(field(item, "user", {}), "login", "")


def repo_of(item: Any, address: str) -> str:
    """Where an issue that was read at `address` lives, or ""."""
    if named := field(item, "repository_url", "").partition("/repos/")[2]:
        return named
    for url in (field(item, "html_url", ""), field(item, "url", ""), address):
        if (found := _REPO_IN_URL.search(url)) and not found[1].startswith("repositories/"):
            return found[1]
    return ""


def read_issue(item: Any, repo: str) -> Issue | None:
    if (number := field(item, "number", 0)) <= 0:
        return None
    return Issue(
        key=f"{repo}#{number}",
        title=field(item, "title", ""),
        body=field(item, "body", ""),
        repo=repo,
        number=number,
        author=_author(item),
        is_open=field(item, "state", "").lower() != "closed",
        state_reason=field(item, "state_reason", ""),
        locked=field(item, "locked", False),
        labels=names_in(item.get("labels"), "name"),
        assignees=names_in(item.get("assignees"), "login"),
        created_at=_moment(item, "created_at"),
        updated_at=_moment(item, "updated_at"),
        comment_count=field(item, "comments", 0),
        url=field(item, "html_url", ""),
        id=field(item, "id", 0),
        node_id=field(item, "node_id", ""),
    )


def read_comment(item: Any) -> Comment | None:
    if not (comment_id := field(item, "id", 0)):
        return None
    return Comment(
        id=comment_id,
        author=_author(item),
        body=field(item, "body", ""),
        created_at=_moment(item, "created_at") or None,
        updated_at=_moment(item, "updated_at") or None,
        by_bot=field(field(item, "user", {}), "type", "") == "Bot",
        by_member=field(item, "author_association", "") in _MEMBERS,
    )


def commented_number(item: Any) -> int:
    """Returns the number of the issue or pull request that a comment is on, or 0."""
    address = field(item, "issue_url", "") or field(item, "pull_request_url", "")
    found = re.search(r"/(?:issues|pulls)/([0-9]{1,18})$", address)
    return int(found[1]) if found else 0


def read_repository(item: Any, name: str) -> Repository:
    # An app is shown no right at all, not even to read, whatever it may do.
    granted = {right for right, held in field(item, "permissions", {}).items() if held}
    push = bool(granted & {"push", "maintain", "admin"})
    return Repository(
        field(item, "full_name", "") or name,
        field(item, "node_id", ""),
        Permissions(triage=push or "triage" in granted, push=push) if granted else None,
        count if (count := field(item, "open_issues_count", -1)) >= 0 else None,
    )
