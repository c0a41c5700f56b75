"""A stateful simulated GitHub: an httpx handler, with ways to seed it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx
from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.sandbox.github.replies import Call
from perftriage.core.sandbox.github.routes import answer
from perftriage.core.sandbox.github.state import TRIAGER, Access, GitHubState, IssueEntry, Repo

FILER = "demo-autofiler[bot]"


class SimulatedGitHub:
    """Any number of threads and processes may open the same file. It answers for any host."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._state = GitHubState(path, clock)

    def close(self) -> None:
        self._state.close()

    def handle(self, request: httpx.Request) -> httpx.Response:
        with self._now() as state:
            login = TRIAGER if request.headers.get("authorization") else ""
            return answer(state, Call.of(request, login))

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

    def edit(self, ref: IssueRef, **fields: object) -> None:
        """Set fields of the Issue, as in edit(ref, is_open=False) or edit(ref, locked=True)."""
        with self._now() as state:
            state.change(self._entry(ref), **fields)

    def transfer(self, ref: IssueRef, repo: str) -> IssueRef:
        with self._now() as state:
            return _ref(state.move(self._entry(ref), self._repo(repo)))

    def issue(self, ref: IssueRef) -> Issue:
        """With its comments, wherever transfers have taken it."""
        with self._now() as state:
            entry = self._entry(ref)
            return replace(entry.issue, comments=state.comments(entry))

    @contextmanager
    def _now(self) -> Iterator[GitHubState]:
        with self._state.transaction():
            yield self._state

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
