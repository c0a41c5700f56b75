"""An issue as GitHub, a saved file or a scan gave it."""

from enum import StrEnum

from msgspec import Struct


class IssueRef(Struct, frozen=True, order=True):
    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


class IssueSource(StrEnum):
    GITHUB = "github"
    FILE = "file"  # never a target of writes
    DRAFT = "draft"  # found by a scan; its only write is filing it


class Comment(Struct, frozen=True):
    id: int
    author: str
    body: str
    created_at: float | None = None
    updated_at: float | None = None
    by_bot: bool = False  # GitHub gives its author's type as Bot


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
