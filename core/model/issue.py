"""An issue as GitHub, a saved file or a scan gave it."""

import re
from enum import StrEnum

from msgspec import Struct


class IssueRef(Struct, frozen=True, order=True):
    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"

    @classmethod
    def of_key(cls, key: str) -> "IssueRef | None":
        """None for a draft or a file."""
        found = re.fullmatch(r"([\w.-]+/[\w.-]+)#(\d{1,12})", key, re.ASCII)
        return cls(found[1], int(found[2])) if found else None


def short_key(key: str, repo: str) -> str:
    """What an issue is called within a repository: "#12" if it is there, or else its whole key."""
    return key.removeprefix(repo) if key.startswith(f"{repo}#") else key


class IssueSource(StrEnum):
    GITHUB = "github"
    FILE = "file"  # never a target of writes
    DRAFT = "draft"  # found by a scan; its only write is filing it

    @classmethod
    def of_key(cls, key: str) -> "IssueSource":
        """Where an issue came from, when only its key is at hand, as in the journal."""
        return next((one for one in (cls.FILE, cls.DRAFT) if key.startswith(f"{one}:")), cls.GITHUB)


class Comment(Struct, frozen=True):
    id: int
    author: str
    body: str
    created_at: float | None = None
    updated_at: float | None = None
    by_bot: bool = False  # GitHub gives its author's type as Bot
    by_member: bool = False  # its author owns the repository, or is a member or a collaborator


class Issue(Struct, frozen=True):
    key: str  # str(ref) on GitHub; "file:<path>" or "draft:<fingerprint>" otherwise
    title: str
    body: str
    source: IssueSource = IssueSource.GITHUB
    repo: str = ""
    number: int | None = None
    author: str = ""
    is_open: bool = True
    state_reason: str = ""
    locked: bool = False
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    created_at: float = 0.0
    updated_at: float = 0.0
    comment_count: int = 0  # as GitHub counts them; `comments` may hold fewer
    comments: tuple[Comment, ...] = ()
    url: str = ""
    id: int = 0
    node_id: str = ""

    @property
    def ref(self) -> IssueRef | None:
        """Where writes would go."""
        if self.source is not IssueSource.GITHUB or self.number is None:
            return None
        return IssueRef(self.repo, self.number)


def is_signed_by(comment: Comment, login: str) -> bool:
    """Whether the comment can be from the account that `GitHub.login` named."""
    if login == APP_LOGIN:
        return comment.by_bot or comment.author.endswith("[bot]")
    return comment.author.lower() == login.lower()


# GitHub does not tell an app's token whose it is, so every app goes by this name.
APP_LOGIN = "github-app[bot]"
