"""What the simulated GitHub holds. It lives in SQLite, so that processes share it."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.model.issue import Comment, Issue, IssueRef

Access = Literal["read", "triage", "push"]
TRIAGER = "demo-triager"  # whom any token belongs to
_FIRST_ISSUE_ID = 5_000_000  # far from any number, so that mixing the two up shows
_COMMENT = "c.id, author, body, c.created, coalesce(at, c.created) AS changed"
_COMMENTS = "comments c LEFT JOIN comment_edits USING (id)"
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS repos (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, record BLOB
);
CREATE TABLE IF NOT EXISTS issues (
    id INTEGER PRIMARY KEY, repo TEXT COLLATE NOCASE, number INTEGER, state TEXT, labels TEXT,
    created REAL, updated REAL, record BLOB, UNIQUE (repo, number)
);
CREATE INDEX IF NOT EXISTS issues_by_creation ON issues (repo, created, id, updated, state);
CREATE INDEX IF NOT EXISTS issues_by_update ON issues (repo, updated, id);
CREATE TABLE IF NOT EXISTS comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, issue INTEGER, author TEXT, body TEXT, created REAL
);
CREATE INDEX IF NOT EXISTS comments_by_issue ON comments (issue);
CREATE TABLE IF NOT EXISTS comment_edits (id INTEGER PRIMARY KEY, at REAL);
COMMIT;
"""


class Repo(Struct, frozen=True):
    id: int
    name: str
    labels: tuple[str, ...] = ()
    access: Access = "push"  # of whoever calls with a token
    members: tuple[str, ...] = ()  # can be assigned, like the caller and an issue's commenters
    bot_label: str = ""  # a bot puts it on every issue that is opened, reopened or transferred in
    private: bool = False

    @property
    def node_id(self) -> str:
        return f"R_{self.id}"

    def label(self, name: str) -> str | None:
        """The repository's own spelling of it."""
        return next((label for label in self.labels if label.lower() == name.lower()), None)


class IssueEntry(Struct, frozen=True):
    """An issue or a pull request, or the trace that one has left."""

    issue: Issue
    is_pull: bool = False
    deleted: bool = False
    moved_to: IssueRef | None = None
    duplicate_of: int = 0  # an id


def _comment(comment_id: int, author: str, body: str, created: float, changed: float) -> Comment:
    return Comment(comment_id, author, body, created, changed, by_bot=author.endswith("[bot]"))


class GitHubState:
    def __init__(self, path: Path, clock: Clock) -> None:
        self.clock = clock
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._db.execute("PRAGMA synchronous = OFF")
        if not self.rows("SELECT 1 FROM sqlite_master WHERE name = 'comment_edits'"):
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    def now(self) -> float:
        """GitHub's times are whole seconds."""
        return float(int(self.clock.now()))

    def repo(self, name_or_id: str) -> Repo | None:
        found = self.rows("SELECT record FROM repos WHERE name = ?1 OR id = ?1", name_or_id)
        return msgspec.msgpack.decode(found[0][0], type=Repo) if found else None

    def save_repo(self, repo: Repo) -> Repo:
        sql = "REPLACE INTO repos VALUES (?, ?, ?)"
        self.rows(sql, repo.id, repo.name, msgspec.msgpack.encode(repo))
        return repo

    def ensure_labels(self, repo: Repo, names: Sequence[str]) -> Repo:
        missing = tuple(name for name in dict.fromkeys(names) if repo.label(name) is None)
        return self.save_repo(replace(repo, labels=repo.labels + missing)) if missing else repo

    def entries(self, condition: str, *parameters: object) -> list[IssueEntry]:
        found = self.rows(f"SELECT record FROM issues WHERE {condition}", *parameters)
        return [msgspec.msgpack.decode(record, type=IssueEntry) for (record,) in found]

    def entry(self, ref: IssueRef) -> IssueEntry | None:
        return next(iter(self.entries("repo = ? AND number = ?", ref.repo, ref.number)), None)

    def save(self, entry: IssueEntry) -> IssueEntry:
        issue = entry.issue
        gone = entry.deleted or entry.moved_to
        self.rows(
            "REPLACE INTO issues VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(issue.id, issue.repo, issue.number),
            "gone" if gone else "open" if issue.is_open else "closed",
            "".join(f"\n{label.lower()}\n" for label in issue.labels),
            *(issue.created_at, issue.updated_at, msgspec.msgpack.encode(entry)),
        )
        return entry

    def change(self, entry: IssueEntry, **fields: Any) -> IssueEntry:
        return self.save(
            replace(entry, issue=replace(entry.issue, updated_at=self.now(), **fields))
        )

    def insert(self, repo: Repo, issue: Issue, is_pull: bool = False) -> IssueEntry:
        """Gives it an id, and a number unless it has one."""
        ((last_id, last_number),) = self.rows(
            "SELECT (SELECT max(id) FROM issues), (SELECT max(number) FROM issues WHERE repo = ?)",
            repo.name,
        )
        issue_id, number = (last_id or _FIRST_ISSUE_ID) + 1, issue.number or (last_number or 0) + 1
        created_at = float(int(issue.created_at)) or self.now()
        for comment in issue.comments:
            self._insert_comment(issue_id, comment.author, comment.body, comment.created_at)
        placed = replace(
            issue,
            key=f"{repo.name}#{number}",
            repo=repo.name,
            number=number,
            created_at=created_at,
            updated_at=float(int(issue.updated_at)) or created_at,
            comment_count=issue.comment_count or len(issue.comments),
            comments=(),
            url=f"https://github.invalid/{repo.name}/{'pull' if is_pull else 'issues'}/{number}",
            id=issue_id,
            node_id=f"I_{issue_id}",
        )
        return self.save(IssueEntry(placed, is_pull))

    def run_bot(self, repo: Repo, entry: IssueEntry) -> IssueEntry:
        if not repo.bot_label or repo.bot_label in entry.issue.labels:
            return entry
        return self.change(entry, labels=(*entry.issue.labels, repo.bot_label))

    def move(self, entry: IssueEntry, target: Repo) -> IssueEntry:
        """Only the labels that the target also has follow. Returns it before the bot has run."""
        kept = tuple(filter(None, map(target.label, entry.issue.labels)))
        moved = self.insert(
            target, replace(entry.issue, number=None, labels=kept, updated_at=self.now())
        )
        self.rows("UPDATE comments SET issue = ? WHERE issue = ?", moved.issue.id, entry.issue.id)
        self.save(replace(entry, moved_to=moved.issue.ref))
        self.run_bot(target, moved)
        return moved

    def members(self, repo: Repo) -> set[str]:
        return {*repo.members, TRIAGER}

    def comments(self, entry: IssueEntry) -> tuple[Comment, ...]:
        sql = f"SELECT {_COMMENT} FROM {_COMMENTS} WHERE issue = ? ORDER BY id"
        return tuple(_comment(*row) for row in self.rows(sql, entry.issue.id))

    def comments_in(
        self, repo: Repo, since: float, order: str, limit: int, offset: int
    ) -> list[tuple[int, Comment]]:
        """Returns a page of a repository's comments, each with its issue's number."""
        sql = (
            f"SELECT number, {_COMMENT} FROM {_COMMENTS} JOIN issues ON issues.id = issue "
            f"WHERE repo = ? AND state != 'gone' AND changed >= ? ORDER BY {order} LIMIT ? OFFSET ?"
        )
        found = self.rows(sql, repo.name, since, limit, offset)
        return [(number, _comment(*row)) for number, *row in found]

    def add_comment(self, entry: IssueEntry, author: str, body: str) -> Comment:
        comment_id = self._insert_comment(entry.issue.id, author, body, None)
        self.change(entry, comment_count=entry.issue.comment_count + 1)
        return _comment(comment_id, author, body, self.now(), self.now())

    def _insert_comment(self, issue_id: int, author: str, body: str, at: float | None) -> int:
        sql = "INSERT INTO comments VALUES (NULL, ?, ?, ?, ?)"
        self.rows(sql, issue_id, author, body, at or self.now())
        return int(self.rows("SELECT last_insert_rowid()")[0][0])
