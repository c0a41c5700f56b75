"""A stateful simulated GitHub: an httpx handler, with ways to seed, disturb and inspect it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx
from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.model.issue import Comment, Issue, IssueRef
from perftriage.core.sandbox.github.faults import (
    Fault,
    PlannedFault,
    RateLimits,
    deliver,
    land_late_writes,
    plan_fault,
)
from perftriage.core.sandbox.github.replies import Call, RefusalError
from perftriage.core.sandbox.github.state import Access, GitHubState, IssueEntry, Repo

TRIAGER = "demo-triager"  # whom a token belongs to, unless `set_token` says otherwise
FILER = "demo-autofiler[bot]"


class LoggedRequest(Struct, frozen=True):
    at: float
    method: str
    path: str
    query: str
    body: str
    login: str  # "" without a token
    status: int | None  # None when no reply arrived


class SimulatedGitHub:
    """Any number of threads and processes may open the same file. It answers for any host."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._state = GitHubState(path, clock)

    def close(self) -> None:
        self._state.close()

    def transport(self) -> httpx.BaseTransport:
        return httpx.MockTransport(self.handle)

    def handle(self, request: httpx.Request) -> httpx.Response:
        body = request.read()
        with self._now() as state:
            login = self._login(request)
            etag = request.headers.get("if-none-match", "")
            call = Call(request.method, str(request.url), body, login or "", etag)
            refused = RefusalError(401, "Bad credentials").reply if login is None else None
            outcome = refused or deliver(state, call)
            state.rows(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                *(state.clock.now(), call.method, call.path, request.url.query.decode()),
                *(body.decode(errors="replace"), call.login, getattr(outcome, "status_code", None)),
            )
        if isinstance(outcome, httpx.TransportError):
            raise outcome
        return outcome

    # Seeding. A repository or a label that is named and does not exist yet is created.

    def add_repo(
        self,
        name: str,
        labels: Sequence[str] = (),
        *,
        access: Access = "push",
        members: Sequence[str] = (),
        bot_label: str = "",
        private: bool = False,
    ) -> None:
        """Only `members` and commenters can be assigned. A bot adds `bot_label` to arrivals."""
        with self._now() as state:
            repo = replace(
                self._repo(name),
                access=access,
                members=tuple(members),
                bot_label=bot_label,
                private=private,
            )
            state.ensure_labels(state.save_repo(repo), [*labels, *filter(None, [bot_label])])

    def add_issue(
        self,
        repo: str,
        title: str,
        body: str = "",
        *,
        number: int | None = None,
        labels: Sequence[str] = (),
        author: str = FILER,
        created_at: float = 0.0,
    ) -> IssueRef:
        issue = Issue("", title, body, number=number, author=author, labels=tuple(labels))
        return self.add_issues(repo, [replace(issue, created_at=created_at)])[0]

    def add_issues(self, repo: str, issues: Iterable[Issue]) -> list[IssueRef]:
        """In bulk, with their comments. Keys and ids are made here, and missing numbers."""
        refs = []
        with self._now() as state:
            home = self._repo(repo)
            for issue in issues:
                home = state.ensure_labels(home, issue.labels)
                refs.append(_ref(state.insert(home, issue)))
        return refs

    def add_pull(self, repo: str, number: int, title: str = "", author: str = "") -> IssueRef:
        """A merged pull request, which can be commented on."""
        pull = Issue("", title, "", number=number, author=author, is_open=False)
        with self._now() as state:
            return _ref(state.insert(self._repo(repo), pull, is_pull=True))

    # What other people do.

    def add_comment(self, ref: IssueRef, author: str, body: str) -> Comment:
        with self._now() as state:
            return state.add_comment(self._entry(ref), author, body)

    def edit_comment(self, comment_id: int, body: str) -> None:
        with self._now() as state:
            state.edit_comment(comment_id, body)

    def edit(self, ref: IssueRef, **fields: object) -> None:
        """Set fields of the Issue, as in edit(ref, is_open=False) or edit(ref, locked=True)."""
        with self._now() as state:
            state.change(self._entry(ref), **fields)

    def transfer(self, ref: IssueRef, repo: str) -> IssueRef:
        with self._now() as state:
            return _ref(state.move(self._entry(ref), self._repo(repo)))

    def delete(self, ref: IssueRef) -> None:
        with self._now() as state:
            state.save(replace(self._entry(ref), deleted=True))

    # Trouble.

    def set_token(self, token: str, login: str | None) -> None:
        """With no login, the token is refused. A login that ends in [bot] is an app's."""
        with self._now() as state:
            state.set_fact("tokens", {**self._tokens(), token: login})

    def set_limits(self, limits: RateLimits) -> None:
        self._state.set_fact("limits", limits)

    def fail(
        self, fault: Fault, pattern: str = "", *, skip: int = 0, times: int = 1, seconds: float = 5
    ) -> None:
        """Spoil coming requests. The regular expression is searched for in "METHOD /path"."""
        with self._now() as state:
            plan_fault(state, PlannedFault(fault, pattern, skip, times, seconds))

    # Inspection.

    def issue(self, ref: IssueRef) -> Issue:
        """With its comments, wherever transfers have taken it."""
        with self._now() as state:
            entry = self._entry(ref)
            return replace(entry.issue, comments=state.comments(entry))

    def issues(self, repo: str) -> list[Issue]:
        """Open and closed, with their comments, by number. Pull requests are left out."""
        with self._now() as state:
            entries = state.entries("repo = ? AND state != 'gone' ORDER BY number", repo)
            return [replace(e.issue, comments=state.comments(e)) for e in entries if not e.is_pull]

    def original_of(self, duplicate: IssueRef) -> IssueRef | None:
        originals = self._state.entries("id = ?", self._entry(duplicate).duplicate_of)
        return _ref(originals[0]) if originals else None

    def labels(self, repo: str) -> tuple[str, ...]:
        return self._repo(repo).labels

    def requests(self) -> list[LoggedRequest]:
        sql = "SELECT at, method, path, query, body, login, status FROM requests ORDER BY id"
        return [LoggedRequest(*row) for row in self._state.rows(sql)]

    def writes(self) -> list[LoggedRequest]:
        return [request for request in self.requests() if request.method != "GET"]

    @contextmanager
    def _now(self) -> Iterator[GitHubState]:
        with self._state.transaction():
            land_late_writes(self._state)
            yield self._state

    def _tokens(self) -> dict[str, str | None]:
        return self._state.fact("tokens", dict[str, str | None], {})

    def _login(self, request: httpx.Request) -> str | None:
        token = request.headers.get("authorization", "").partition(" ")[2]
        return self._tokens().get(token, TRIAGER) if token else ""

    def _repo(self, name: str) -> Repo:
        if repo := self._state.repo(name):
            return repo
        return self._state.save_repo(Repo(len(self._state.rows("SELECT 1 FROM repos")) + 1, name))

    def _entry(self, ref: IssueRef) -> IssueEntry:
        if (entry := self._state.entry(ref)) is None:
            raise LookupError(f"the simulated GitHub has no {ref}")
        return self._entry(entry.moved_to) if entry.moved_to else entry


def _ref(entry: IssueEntry) -> IssueRef:
    return IssueRef(entry.issue.repo, entry.issue.number or 0)
