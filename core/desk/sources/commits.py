"""Where commits come from: the clone if there is one, or else the API through the cache."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.commits.api import MOST_FILES, CommitApi
from perftriage.core.commits.clone import Clone, IncompleteCloneError, fetch_missing
from perftriage.core.commits.owners import Pull
from perftriage.core.desk import Desk
from perftriage.core.errors import (
    GitError,
    InputError,
    NotFoundError,
    OfflineError,
    PerftriageError,
    RateLimitError,
    ServiceError,
)
from perftriage.core.model.commit import Commit, FileDiff
from perftriage.core.model.filing import CommitRange, is_among, short_sha
from perftriage.core.text import counted

T = TypeVar("T")

HASH = re.compile(r"[0-9a-f]{7,64}")
_CONNECTIONS = 4


class _Dated(Struct, frozen=True):
    """A copy of something that can change."""

    at: float
    text: str | None = None
    pull: Pull | None = None


class CommitSource:
    """One repository, for one use. `notes` and `can_fetch` gather what went short."""

    def __init__(self, desk: Desk, repo: str, clone: Clone | None = None) -> None:
        self._desk = desk
        self._repo = repo
        self.clone = clone
        self.notes: list[str] = []
        self.can_fetch = False
        self._clone_problem: InputError | GitError | None = None

    @classmethod
    def of_code(cls, desk: Desk) -> "CommitSource":
        return cls._configured(desk, desk.settings.github.code_repo, desk.settings.code.clone)

    @classmethod
    def of_benchmarks(cls, desk: Desk) -> "CommitSource":
        code = desk.settings.code
        return cls._configured(desk, code.benchmarks, code.benchmarks_clone)

    @classmethod
    def _configured(cls, desk: Desk, repo: str, folder: str) -> "CommitSource":
        repository = cls(desk, repo)
        try:
            repository.clone = Clone(Path(folder).expanduser()) if folder else None
        except (InputError, GitError) as error:
            repository._set_clone_aside(error)
        return repository

    def commits(self, span: CommitRange, *, ask: bool = True) -> list[Commit]:
        """The first-parent line, oldest first, without files. `ask` allows asking the API."""
        name = f"{span.baseline}..{span.compare}"
        lasting = bool(HASH.fullmatch(span.baseline) and HASH.fullmatch(span.compare))

        def from_api() -> list[Commit]:
            commits = self._recall("ranges", name, list[Commit]) if lasting else None
            if commits is None and not ask:
                raise NotFoundError(f"The commits of {span} have not been listed yet.")
            if commits is None:
                commits = self._api().commits(span)
                self._remember("ranges", name, commits)
            return commits

        return self._either(lambda clone: clone.commits(span), from_api)

    def hashes(self, span: CommitRange, *, ask: bool = True) -> list[str]:
        """Every commit of the range that is known, as a culprit may be inside a merge."""
        name = f"{span.baseline}..{span.compare} {bool(self.clone)}"
        if (shas := self._recall("hashes", name, list[str])) is None:
            listed = self.commits(span, ask=ask)
            shas = [commit.sha for commit in listed]
            if self.clone and any(len(commit.parents) > 1 for commit in listed):
                shas = self.clone.hashes(span)
            if HASH.fullmatch(span.baseline) and HASH.fullmatch(span.compare):
                self._remember("hashes", name, shas)
        return shas

    def with_files(self, commits: Sequence[Commit], *, ask: bool = True) -> list[Commit]:
        """The commits with as many files as can be had. `ask` allows asking the API."""
        if self.clone is None:
            return self._with_files_from_api(commits, ask)
        read, complete = self.clone.read_files(commits)
        if not complete:
            self.can_fetch = True
            has_files = any(commit.files is not None for commit in read)
            missing = "sizes and changed names" if has_files else "the changed files"
            self.notes.append(
                f"The clone is partial: {missing} are missing until they are fetched."
            )
        return read

    def commit(self, sha: str) -> Commit:
        return self._either(lambda clone: clone.commit(sha), lambda: self._api_commit(sha))

    def is_merged(self, sha: str) -> bool:
        return self._api().is_merged(sha)

    def diff(self, commit: Commit) -> list[FileDiff]:
        def from_api() -> list[FileDiff]:
            diffs = self._recall("diffs", commit.sha, list[FileDiff])
            return self._download(commit.sha)[1] if diffs is None else diffs

        return self._either(lambda clone: clone.diff(clone.commit(commit.sha)), from_api)

    def pull(self, commit: Commit) -> Pull | None:
        def ask(now: float) -> _Dated:
            return _Dated(now, pull=self._api().pull(commit))

        return self._daily("pulls", commit.sha, ask).pull

    def read(self, path: str, revision: str = "HEAD", *, ask: bool = True) -> str | None:
        """A file's text; None when it is not there."""
        if self.clone and (text := self.clone.read(path, revision)) is not None:
            return text
        name = f"{revision}:{path}"
        if not ask or not self._repo:
            kept = self._recall("files", name, _Dated)
            return kept.text if kept else None
        return self._daily(
            "files", name, lambda now: _Dated(now, self._api().read(path, revision))
        ).text

    def fetch(self, span: CommitRange) -> None:
        if self.clone is None:
            raise self._clone_problem or InputError(
                "There is no clone to fetch into. Set `clone` under [code] in the settings."
            )
        fetch_missing(self.clone, span, self._repo)

    def _either(self, from_clone: Callable[[Clone], T], from_api: Callable[[], T]) -> T:
        if self.clone:
            try:
                return from_clone(self.clone)
            except IncompleteCloneError as error:
                self.can_fetch = True
                self._set_clone_aside(error)
        if self._clone_problem and not self._repo:
            raise self._clone_problem
        try:
            return from_api()
        except ServiceError as error:
            if self._clone_problem:
                raise self._clone_problem from error
            raise

    def _set_clone_aside(self, problem: InputError | GitError) -> None:
        self.clone, self._clone_problem = None, problem
        self.notes.append(f"{problem} Until then, commits come from the API.")

    def _with_files_from_api(self, commits: Sequence[Commit], ask: bool) -> list[Commit]:
        known = {c.sha: self._recall("commits", c.sha, Commit) for c in commits}
        missing = [sha for sha, commit in known.items() if commit is None]
        if ask and missing:
            known |= self._download_all(missing)
        read = [known[commit.sha] or self._with_labels(commit) for commit in commits]
        for commit in read:
            if len(commit.files or ()) >= MOST_FILES:
                self.notes.append(
                    f"GitHub lists only {MOST_FILES:,} files of {short_sha(commit.sha)}."
                )
        return read

    def _with_labels(self, commit: Commit) -> Commit:
        """Add its pull request's labels, if they were read before. Asking costs a request."""
        kept = self._recall("pulls", commit.sha, _Dated)
        labels = kept.pull.labels if kept and kept.pull else ()
        return replace(commit, labels=tuple(label.name for label in labels))

    def _download_all(self, shas: Sequence[str]) -> dict[str, Commit | None]:
        api = self._api()
        failures: list[ServiceError] = []

        def download(sha: str) -> tuple[Commit, list[FileDiff]] | None:
            # After a refusal, such as a rate limit, pressing on only makes it worse.
            if all(isinstance(failure, NotFoundError) for failure in failures):
                try:
                    return api.commit(sha)
                except ServiceError as error:
                    failures.append(error)
            return None

        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            replies = zip(shas, pool.map(download, shas), strict=True)
            read = {sha: self._keep(*reply) if reply else None for sha, reply in replies}
        if failures:
            unread = counted(list(read.values()).count(None), "commit")
            self.notes.append(f"{unread} ranked by message alone. {failures[0]}")
        return read

    def _api_commit(self, sha: str) -> Commit:
        return self._recall("commits", sha, Commit) or self._download(sha)[0]

    def _download(self, sha: str) -> tuple[Commit, list[FileDiff]]:
        commit, diffs = self._api().commit(sha)
        return self._keep(commit, diffs), diffs

    def _keep(self, commit: Commit, diffs: list[FileDiff]) -> Commit:
        self._remember("diffs", commit.sha, diffs)
        self._remember("commits", commit.sha, commit)
        return commit

    def _daily(self, namespace: str, name: str, ask: Callable[[float], _Dated]) -> _Dated:
        """Keeps an answer for a day. An old copy serves when GitHub does not."""
        kept, now = self._recall(namespace, name, _Dated), self._desk.clock.now()
        if kept and now - kept.at < DAY:
            return kept
        try:
            fresh = ask(now)
        except ServiceError:
            if kept is None:
                raise
            return kept
        self._remember(namespace, name, fresh)
        return fresh

    def _api(self) -> CommitApi:
        if not self._repo:
            raise NotFoundError("No repository is set for commits. Set `code` under [github].")
        return CommitApi(self._desk.github.sparing(), self._repo)

    def _recall(self, namespace: str, name: str, shape: type[T]) -> T | None:
        return self._desk.cache.recall(f"commits/{namespace}", self._name(name), shape)

    def _remember(self, namespace: str, name: str, record: object) -> None:
        self._desk.cache.remember(f"commits/{namespace}", self._name(name), record)

    def _name(self, name: str) -> str:
        return f"{self._desk.settings.github.api_url} {self._repo} {name}"


def fetch_ranges(desk: Desk, ranges: Sequence[CommitRange]) -> tuple[bool, tuple[CommitRange, ...]]:
    """Asks GitHub for them. Returns whether any is now known, and those to ask for again."""
    repository, learnt = CommitSource.of_code(desk), False
    for done, commits in enumerate(ranges):
        try:
            repository.hashes(commits)
            repository.hashes(commits, ask=False)  # a range between branch names is not kept
        except (OfflineError, RateLimitError):
            return learnt, tuple(ranges[done:])
        except PerftriageError:
            continue
        learnt = True
    return learnt, ()


class Containment:
    """Tells whether a range holds a commit, by the clone and the cache. It never asks GitHub."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._listed: dict[CommitRange, list[str]] = {}
        self.lacking: list[CommitRange] = []

    def __call__(self, commits: CommitRange, sha: str) -> bool | None:
        if commits not in self._listed:
            try:
                self._listed[commits] = self._source.hashes(commits, ask=False)
            except PerftriageError:
                self._listed[commits] = []
                self.lacking.append(commits)
                del self._source  # it has set its clone aside, which may hold the next range
        listed = self._listed[commits]
        return is_among(sha, listed) if listed else None

    @cached_property
    def _source(self) -> CommitSource:
        return CommitSource.of_code(self._desk)
