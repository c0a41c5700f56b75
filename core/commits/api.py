"""Commits, diffs, pull requests and files from GitHub's REST API."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import parse_iso
from perftriage.core.commits.environment import environment_line
from perftriage.core.commits.messages import make_commit
from perftriage.core.commits.owners import Account, Pull
from perftriage.core.commits.patches import changed_symbols
from perftriage.core.errors import InputError, NotFoundError, ServiceError
from perftriage.core.model.commit import Commit, FileChange, FileDiff
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.text import decode

T = TypeVar("T")

MOST_FILES = 3000  # GitHub lists no more for one commit
_IN_ORDER = ("ahead", "identical")
_STATUSES = ("added", "removed", "renamed")


class JsonApi(Protocol):
    def get_json(self, path: str, params: Mapping[str, str] | None = None) -> Any: ...

    def pages(self, path: str, params: Mapping[str, str] | None = None) -> Iterator[Any]: ...


class _Signature(Struct):
    name: str = ""
    email: str = ""
    date: str = ""


class _Details(Struct):
    message: str = ""
    author: _Signature | None = None
    committer: _Signature | None = None


class _Parent(Struct):
    sha: str


class _File(Struct):
    filename: str
    status: str = ""
    additions: int = 0
    deletions: int = 0
    previous_filename: str | None = None
    patch: str | None = None


class _Commit(Struct):
    sha: str
    commit: _Details
    parents: list[_Parent] | None = None
    author: Account | None = None
    files: list[_File] = []


class _Comparison(Struct):
    commits: list[_Commit]
    status: str = "ahead"
    total_commits: int = 0


class _Contents(Struct):
    content: str = ""


class CommitApi:
    def __init__(self, github: JsonApi, repo: str) -> None:
        self._github = github
        self._repo = repo

    def commits(self, span: CommitRange) -> list[Commit]:
        """The range's first-parent line, oldest first, without files."""
        ends = f"{_segment(span.baseline)}...{_segment(span.compare)}"
        listed: dict[str, _Commit] = {}
        total = 0
        try:
            for reply in self._github.pages(self._path(f"compare/{ends}"), {"per_page": "100"}):
                page = _read(reply, _Comparison)
                self._check_order(page.status, span)
                listed |= {commit.sha: commit for commit in page.commits}
                total = page.total_commits
        except NotFoundError as error:
            raise NotFoundError(
                f"{self._repo} has no range {span}. Check `code` under [github] in the settings."
            ) from error
        if len(listed) < total:
            raise ServiceError(
                f"GitHub listed {len(listed)} of the {total} commits of {span}. "
                "Set `clone` under [code] to read them from a clone."
            )
        return [_commit(commit) for commit in _first_parent_line(listed)]

    def is_merged(self, sha: str) -> bool:
        """Whether the default branch holds it. GitHub serves the commits of every fork as well."""
        try:
            address = self._path(f"compare/{_segment(sha)}...HEAD")
            reply = self._github.get_json(address, {"per_page": "1"})
        except NotFoundError:
            return False
        return _read(reply, _Comparison).status in _IN_ORDER

    def commit(self, sha: str) -> tuple[Commit, list[FileDiff]]:
        replies = self._github.pages(self._path(f"commits/{_segment(sha)}"))
        pages = [_read(reply, _Commit) for reply in replies]
        diffs = [_diff(file) for page in pages for file in page.files]
        return replace(_commit(pages[0]), files=tuple(diff.change for diff in diffs)), diffs

    def pull(self, commit: Commit) -> Pull | None:
        """The pull request that brought the commit in. One that merely contains it is not it."""
        try:
            reply = self._github.get_json(self._path(f"commits/{_segment(commit.sha)}/pulls"))
        except NotFoundError:
            reply = []
        merged = [pull for pull in _read(reply, list[Pull]) if pull.merged]
        if merged:
            return max(
                merged, key=lambda p: (p.merge_commit_sha == commit.sha, p.number == commit.pull)
            )
        if commit.pull is None:
            return None
        try:
            pull = _read(self._github.get_json(self._path(f"pulls/{commit.pull}")), Pull)
        except NotFoundError:
            return None
        return pull if pull.merged and pull.merge_commit_sha in (None, commit.sha) else None

    def merged_as(self, number: int) -> str | None:
        """The last commit that a pull request added to its base, if it was merged."""
        pull = _read(self._github.get_json(self._path(f"pulls/{number}")), Pull)
        return pull.merge_commit_sha if pull.merged else None

    def read(self, path: str, revision: str = "HEAD") -> str | None:
        """A file's text; None when it is not there."""
        address = self._path("contents/" + "/".join(map(_segment, path.split("/"))))
        try:
            reply = self._github.get_json(
                address, None if revision == "HEAD" else {"ref": revision}
            )
            return decode(base64.b64decode(msgspec.convert(reply, _Contents).content)) or None
        except (NotFoundError, msgspec.ValidationError, binascii.Error):
            return None

    def _path(self, rest: str) -> str:
        return f"/repos/{self._repo}/{rest}"

    def _check_order(self, status: str, span: CommitRange) -> None:
        if status not in _IN_ORDER:
            raise InputError(
                f"{short_sha(span.baseline)} is not an ancestor of {short_sha(span.compare)} "
                f"in {self._repo} (GitHub says {status}). Pick another range."
            )


def _segment(name: str) -> str:
    """One step of an address, whatever the name holds."""
    return "%2E" * len(name) if re.fullmatch(r"\.+", name) else quote(name, safe="")


def _read(reply: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(reply, shape)
    except msgspec.ValidationError as error:
        raise ServiceError(
            f"GitHub's reply about commits was not understood ({error}). Check `api_url`."
        ) from error


def _first_parent_line(listed: Mapping[str, _Commit]) -> list[_Commit]:
    """The comparison lists merged side branches too."""
    parents = {parent.sha for commit in listed.values() for parent in commit.parents or ()}
    if not parents:
        return list(listed.values())
    sha = next((sha for sha in reversed(list(listed)) if sha not in parents), "")
    remaining, line = dict(listed), []
    while commit := remaining.pop(sha, None):
        line.append(commit)
        sha = commit.parents[0].sha if commit.parents else ""
    return line[::-1]


def _commit(reply: _Commit) -> Commit:
    author = reply.commit.author or _Signature()
    try:
        date = parse_iso((reply.commit.committer or author).date)
    except ValueError:
        date = 0.0
    parents = [parent.sha for parent in reply.parents or ()]
    commit = make_commit(reply.sha, reply.commit.message, author.name, author.email, date, parents)
    if reply.author and len(parents) < 2:
        return replace(commit, login=reply.author.marked_login)
    return commit


def _diff(file: _File) -> FileDiff:
    patch = (file.patch or "").replace("\r\n", "\n")
    has_lines = bool(file.additions or file.deletions)
    change = FileChange(
        file.filename,
        file.additions,
        file.deletions,
        file.status if file.status in _STATUSES else "modified",
        file.previous_filename or "",
        binary=not patch and not has_lines and file.status != "renamed",
        symbols=changed_symbols(patch.split("\n")),
        environment=environment_line(file.filename, patch.split("\n")),
    )
    if change.binary:
        return FileDiff(change, note="Binary, empty, or too large for GitHub to compare.")
    withheld = has_lines and not patch
    return FileDiff(change, patch, "Too large for the API. A clone can show it." * withheld)
