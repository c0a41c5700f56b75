"""Issues that people saved: copied from a browser, as Markdown, or from the API or `gh`."""

import re
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.intake.agent_comment import split_off_opinion
from perftriage.core.intake.parse import (
    LIMIT_MEGABYTES,
    LONGEST_TITLE,
    find_agent_comment,
    read_title,
)
from perftriage.core.intake.pasted.alerts import opens_alert
from perftriage.core.intake.pasted.releases import opens_comparison
from perftriage.core.intake.pasted.tables import opens_tables
from perftriage.core.model.issue import Comment, Issue, IssueSource
from perftriage.core.text import read_text

_LOGIN = r"[A-Za-z0-9][\w-]{0,38}(?:\[bot\])?"
_BRACKETED_AUTHOR = re.compile(rf"\[({_LOGIN})\]")
_COMMENTED = re.compile(rf"(?:\d{{1,4}}\. )?({_LOGIN})(?: bot)? commented (?:on )?(.{{3,30}})")
_TIMELINE_ENTRY = re.compile(rf"\d{{1,4}}\. {_LOGIN}")
_GH_FIELD = re.compile(r"([a-z]{1,12}):(?:\t(.*))?")
_TITLE_NUMBER = re.compile(r"\s#([0-9]{1,9})$")
_BODY_OPENING = re.compile(r"<|#{0,6} {0,3}Run Information|\|? ?Benchmark\W+Baseline")
_LAST_OF_BYLINE = "More actions"
_LINES_BEFORE_TITLE = 80


def read_saved(path: Path) -> Issue:
    issue = parse_saved(read_text(path, LIMIT_MEGABYTES), f"file:{path.resolve()}")
    if issue.number is None and re.fullmatch(r"[0-9]{1,9}", path.stem):
        return replace(issue, number=int(path.stem))
    return issue


def parse_saved(text: str, key: str) -> Issue:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()
    if text.startswith("{") or re.match(r"\[\s*\{", text):
        issue = parse_json(text, key)
    elif text.startswith("title:\t"):
        issue = _parse_gh_view(text, key)
    else:
        issue = _parse_page(text.split("\n"), key)
    if agent := find_agent_comment(issue):
        number, labels = issue.number or agent.issue_number, issue.labels or agent.labels
        return replace(issue, number=number, labels=labels)
    return issue


def _parse_gh_view(text: str, key: str) -> Issue:
    """What `gh issue view` prints into a file."""
    head, _, body = text.partition("\n--\n")
    matches = (_GH_FIELD.fullmatch(line) for line in head.split("\n"))
    fields = {match[1]: (match[2] or "").strip() for match in matches if match}
    number = fields.get("number", "")
    return Issue(
        key,
        fields.get("title", ""),
        body,
        IssueSource.FILE,
        number=int(number) if re.fullmatch(r"[0-9]{1,9}", number) else None,
        author=fields.get("author", ""),
        is_open=fields.get("state", "").lower() != "closed",
        labels=tuple(filter(None, fields.get("labels", "").split(", "))),
    )


def _parse_page(lines: list[str], key: str) -> Issue:
    title, lines = _take_title(lines)
    number = _TITLE_NUMBER.search(title)
    opening, *comments = _posts(lines)
    # The first signed post is the body, unless the page lost it.
    if comments and not opening.body and not split_off_opinion(comments[0].body)[1]:
        opening = comments.pop(0)
    return Issue(
        key,
        title[: number.start()] if number else title,
        opening.body,
        IssueSource.FILE,
        number=int(number[1]) if number else None,
        author=opening.author,
        comment_count=len(comments),
        comments=tuple(comments),
    )


def _take_title(lines: list[str]) -> tuple[str, list[str]]:
    """A whole page has menus above its title; a body saved alone has no title at all."""
    candidates = [line.strip().lstrip("# ")[:LONGEST_TITLE] for line in lines[:_LINES_BEFORE_TITLE]]
    for index, candidate in enumerate(candidates):
        if _BODY_OPENING.match(candidate) or split_off_opinion(candidate)[1]:
            break
        if read_title(_TITLE_NUMBER.sub("", candidate)).is_report:
            return candidate, lines[index + 1 :]
    first = candidates[0]
    is_results = any(opens(lines[0]) for opens in (opens_tables, opens_comparison, opens_alert))
    if _BODY_OPENING.match(first) or _BRACKETED_AUTHOR.fullmatch(first) or is_results:
        return "", lines
    return ("", lines) if split_off_opinion(first)[1] else (first, lines[1:])


def _posts(lines: list[str]) -> list[Comment]:
    """What precedes the first author's name, and then each signed post."""
    posts: list[tuple[Comment, list[str]]] = [(Comment(0, "", ""), [])]
    in_event = in_timeline = False
    for line in lines:
        bare = line.rstrip()
        if byline := _byline(bare, len(posts)):
            posts.append((byline, []))
            in_event = False
        elif bare == "Activity":
            in_timeline = True
        elif in_timeline and _TIMELINE_ENTRY.fullmatch(bare):
            in_event = True  # a label, a transfer or the like
        elif not in_event:
            posts[-1][1].append(bare)
    return [replace(post, body=_post_text(text)) for post, text in posts]


def _byline(line: str, number: int) -> Comment | None:
    if author := _BRACKETED_AUTHOR.fullmatch(line):
        return Comment(number, author[1], "")
    if commented := _COMMENTED.fullmatch(line):
        try:
            date = datetime.strptime(commented[2], "%b %d, %Y").replace(tzinfo=UTC).timestamp()
        except ValueError:
            return Comment(number, commented[1], "") if "ago" in commented[2] else None
        return Comment(number, commented[1], "", date)
    return None


def _post_text(lines: list[str]) -> str:
    head = [line.strip() for line in lines[:20]]
    if _LAST_OF_BYLINE in head:
        lines = lines[head.index(_LAST_OF_BYLINE) + 1 :]
    indent = min((len(line) - len(line.lstrip(" ")) for line in lines if line), default=0)
    return "\n".join(line[indent:] for line in lines).strip()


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
