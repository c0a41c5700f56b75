"""An issue saved from GitHub's REST API, or by `gh issue view --json`."""

import msgspec
from msgspec import Struct

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.model.issue import Comment, Issue, IssueSource


class _Named(Struct):
    login: str = ""
    name: str | None = None


class _Post(Struct):
    body: str | None = None
    user: _Named | None = None
    author: _Named | None = None
    created_at: str | None = None
    created_at_by_gh: str | None = msgspec.field(default=None, name="createdAt")

    @property
    def login(self) -> str:
        return (self.user or self.author or _Named()).login.removeprefix("app/")

    @property
    def date(self) -> float | None:
        try:
            return parse_iso(self.created_at or self.created_at_by_gh or "")
        except ValueError:
            return None


class _Document(_Post):
    title: str = ""
    number: int | None = None
    state: str = "open"
    labels: list[_Named | str] = []
    comments: list[_Post] | int = 0  # the REST API only counts them


def parse_json(text: str, key: str) -> Issue:
    document = _decode(text, key.removeprefix("file:"))
    posts = document.comments if isinstance(document.comments, list) else []
    return Issue(
        key,
        document.title,
        document.body or "",
        IssueSource.FILE,
        number=document.number,
        author=document.login,
        is_open=document.state.lower() != "closed",
        labels=tuple(tag if isinstance(tag, str) else tag.name or "" for tag in document.labels),
        created_at=document.date or 0.0,
        comment_count=document.comments if isinstance(document.comments, int) else len(posts),
        comments=tuple(
            Comment(number, post.login, post.body or "", post.date)
            for number, post in enumerate(posts, 1)
        ),
    )


def _decode(text: str, name: str) -> _Document:
    remedy = "Save one issue with `gh issue view N --json number,title,body,labels,comments`."
    try:
        decoded: _Document | list[_Document] = msgspec.json.decode(
            text.encode(errors="replace"), type=_Document | list[_Document]
        )
    except msgspec.DecodeError as error:
        raise InputError(f"{name} is not an issue in JSON: {error}. {remedy}") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply. {remedy}") from error
    if isinstance(decoded, _Document):
        return decoded
    if len(decoded) != 1:
        raise InputError(f"{name} holds {len(decoded)} issues. {remedy}")
    return decoded[0]
