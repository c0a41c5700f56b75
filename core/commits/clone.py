"""Commits, diffs and files from a local clone: full, bare, shallow or partial.

Only plumbing is run, and revisions go in on standard input, so none can become an option.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.commits.messages import make_commit
from perftriage.core.commits.patches import read_patches
from perftriage.core.errors import GitError, InputError
from perftriage.core.git import Git, GitFailedError
from perftriage.core.model.commit import Commit, FileDiff
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.text import MEGABYTE, decode

_FETCH_REMEDY = "Fetch it with `perftriage suspects --fetch`"
_FORMAT = "--format=%x00%H%x00%P%x00%an%x00%ae%x00%ct%x00%B%x00"
_FIELDS = 7  # with the line that rev-list puts before each commit
_LARGEST_FILE = 2 * MEGABYTE
_FETCH = (
    *("fetch", "--quiet", "--no-tags", "--no-prune", "--refmap=", "--no-write-fetch-head"),
    *("--no-recurse-submodules", "--no-auto-gc"),
)
_DEEPENINGS = ("--deepen=200", "--deepen=2000", "--unshallow")
_SUBMODULE = "160000"


class IncompleteCloneError(InputError):
    """The clone lacks something that a fetch may bring."""


def pairs(commits: Sequence[Commit]) -> list[str]:
    """What `diff-tree --stdin` reads to compare each commit with its first parent."""
    return [" ".join((commit.sha, *commit.parents[:1])) for commit in commits]


def _take_ancestry(commits: dict[str, Commit], tips: Sequence[str]) -> list[Commit]:
    """Removes the tips and their ancestors from `commits`, and returns them."""
    taken, waiting = [], list(tips)
    while waiting:
        if commit := commits.pop(waiting.pop(), None):
            taken.append(commit)
            waiting += commit.parents
    return taken


class Clone:
    def __init__(self, folder: Path) -> None:
        self.git = Git(folder)

    def resolve(self, revision: str) -> str:
        if sha := self.git.find_commits([revision]).get(revision):
            return sha
        raise IncompleteCloneError(
            f"{self.git.folder} has no commit {revision}. It is not a commit, or not here yet. "
            f"{_FETCH_REMEDY}, or check its name."
        )

    def commit(self, revision: str) -> Commit:
        (commit,), _ = self.read_files([self.describe(revision)])
        return commit

    def describe(self, revision: str) -> Commit:
        """One commit, without files."""
        return self._log("--max-count=1", self.resolve(revision))[0]

    def commits(self, span: CommitRange) -> list[Commit]:
        """The range's first-parent line, oldest first, without files."""
        good, bad = self.resolve(span.baseline), self.resolve(span.compare)
        if self.git.is_ancestor(good, bad):
            return self._log("--first-parent", "--reverse", f"{good}..{bad}")
        if self.git.is_ancestor(bad, good):
            raise InputError(
                f"The commits are reversed: {span.baseline} comes after {span.compare}. "
                "Give the older commit as good."
            )
        if self.git.is_shallow:
            raise IncompleteCloneError(
                f"{self.git.folder} is too shallow for the history of {span}. {_FETCH_REMEDY}."
            )
        if base := self.merge_base(span):
            raise InputError(
                f"{span.baseline} is not an ancestor of {span.compare}. "
                f"Start from their merge base, {short_sha(base)}."
            )
        raise InputError(
            f"The commits are unrelated: {span.baseline} and {span.compare} share no history. "
            "Give two commits of one project."
        )

    def before(self, sha: str, count: int) -> list[Commit]:
        """The nearest of a commit's first-parent ancestors, oldest first."""
        return self._log("--first-parent", f"--max-count={count + 1}", self.resolve(sha))[:0:-1]

    def after(self, sha: str, count: int) -> list[Commit]:
        """The commits that follow one on the first-parent line of the clone's own branch."""
        sha = self.resolve(sha)
        for tip in self.git.find_commits(["HEAD", "refs/remotes/origin/HEAD"]).values():
            line = self.git.text("rev-list", "--first-parent", f"{sha}..{tip}", "--").split()
            later = self._log("--no-walk=unsorted", *line[::-1][:count]) if line else []
            if later and later[0].parents[:1] == (sha,):
                return later
        return []

    def hashes(self, span: CommitRange) -> list[str]:
        """Every commit of the range, with those of the branches that it merges."""
        good, bad = self.resolve(span.baseline), self.resolve(span.compare)
        return self.git.text("rev-list", f"{good}..{bad}", "--").split()

    def merge_base(self, span: CommitRange) -> str | None:
        """Where the two ends part, if neither is the other's ancestor."""
        ends = self.resolve(span.baseline), self.resolve(span.compare)
        base = self.git.merge_base(*ends)
        return base if base and base not in ends else None

    def path(self, span: CommitRange) -> list[Commit]:
        """A line on which each commit is a parent of the next, oldest first, without the good end.

        It leaves the first-parent line only where that does not lead to the good end.
        """
        line = self.commits(span)
        good = self.resolve(span.baseline)
        if not line or line[0].parents[:1] == (good,):
            return line
        later = {c.sha: c for c in self._log("--ancestry-path", f"{good}..{line[-1].sha}")}
        path = [line[-1]]
        while (parent := next(p for p in path[-1].parents if p in later or p == good)) != good:
            path.append(later[parent])
        return path[::-1]

    def branch(self, merge: str, via: str = "") -> list[Commit]:
        """The path of what a merge added to its first parent, from the last commit that both had.

        With `via`, another of its parents, it is what the first parent added to that one.
        Empty for a merge of several branches at once, or of one with a root of its own.
        """
        first, *others = self.describe(merge).parents
        ours, tips = (via, [first]) if via else (first, others)
        base = self.git.merge_base(ours, *tips) if len(tips) == 1 else ""
        line = self.path(CommitRange(base, tips[0])) if base else []
        return [self.describe(base), *line] if line else []

    def credit_branches(self, commits: Sequence[Commit]) -> list[Commit]:
        """Gives each merge the author of most of what it brought in. `commits` are oldest first.

        A merge of several authors' branches gets none.
        """
        merges = [commit for commit in commits if len(commit.parents) > 1]
        if not merges:
            return list(commits)
        listed = self._log(merges[-1].sha, f"^{merges[0].parents[0]}")
        unclaimed = {commit.sha: commit for commit in listed}
        credited = {}
        for merge in merges:
            _take_ancestry(unclaimed, merge.parents[:1])
            writers = set()
            for tip in merge.parents[1:]:
                branch = _take_ancestry(unclaimed, [tip])
                authors = Counter((c.author, c.login) for c in branch if len(c.parents) < 2)
                writers |= {writer for writer, _ in authors.most_common(1)}
            if writers:
                author, login = writers.pop() if len(writers) == 1 else ("", "")
                credited[merge.sha] = replace(merge, author=author, login=login)
        return [credited.get(commit.sha, commit) for commit in commits]

    def file_versions(self, commits: Sequence[Commit]) -> dict[str, dict[str, tuple[str, str]]]:
        """For each commit and each file that it changes, the file's hash before and after."""
        command = ("diff-tree", "--stdin", "-r", "--raw", "--no-renames", "--no-abbrev")
        versions: dict[str, dict[str, tuple[str, str]]] = {}
        files: dict[str, tuple[str, str]] = {}
        for line in self.git.text(*command, feed=pairs(commits)).split("\n"):
            if line.startswith(":"):
                change, _, path = line.partition("\t")
                _, _, before, after, _ = change.split()
                files[path] = before, after
            elif line:
                files = versions.setdefault(line.split()[0], {})
        return versions

    def read_files(self, commits: Sequence[Commit]) -> tuple[list[Commit], bool]:
        """The commits with their files, and whether the clone had all that this takes.

        A partial clone gives what it has: paths without sizes and symbols, or no files at all.
        """
        commits = self.credit_branches(commits)
        for options in (("-M", "-p", "-U0"), ()):
            try:
                files = {
                    sha: tuple(diff.change for diff in diffs)
                    for sha, diffs in self._patches(commits, *options)
                }
            except GitFailedError:
                continue
            return [replace(c, files=files.get(c.sha)) for c in commits], bool(options)
        return list(commits), False

    def diff(self, commit: Commit) -> list[FileDiff]:
        try:
            return dict(self._patches([commit], "-M", "-p", "-U3")).get(commit.sha, [])
        except GitFailedError as error:
            raise IncompleteCloneError(
                f"{self.git.folder} lacks the content of {short_sha(commit.sha)}. {_FETCH_REMEDY}."
            ) from error

    def read(self, path: str, revision: str = "HEAD") -> str | None:
        """A file's text; None when it is not there, or is huge."""
        name = f"{revision}:{path}"
        reply = self.git.lines("cat-file", "--batch", feed=[name] * name.isprintable())
        with closing(reply), suppress(GitFailedError):
            header = re.fullmatch(rb"\w+ blob (\d+)\n", next(reply, b""))
            if header and int(header[1]) <= _LARGEST_FILE:
                return decode(b"".join(reply)[:-1])
        return None

    def benchmark_files(self, word: str, sha: str) -> list[str]:
        """The files with "bench" in their path that hold the word."""
        options = ("-l", "-z", "-I", "-w", "-F", "--no-color", "--no-recurse-submodules")
        found = self.git.answer("grep", *options, "-e", word, sha, "--", ":(top,icase)*bench*")
        return [name.partition(":")[2] for name in found.split("\0") if name]

    def _log(self, *arguments: str) -> list[Commit]:
        fields = self.git.text("rev-list", "--encoding=UTF-8", _FORMAT, *arguments, "--")
        values = fields.split("\0")
        records = (values[at + 1 : at + _FIELDS] for at in range(0, len(values) - 1, _FIELDS))
        return [
            make_commit(sha, message, author, email, float(date or 0), parents.split())
            for sha, parents, author, email, date, message in records
        ]

    def _patches(
        self, commits: Sequence[Commit], *options: str
    ) -> Iterator[tuple[str, list[FileDiff]]]:
        # The oldest commit of a shallow clone looks like a root, and would seem to add everything.
        root = () if self.git.is_shallow else ("--root",)
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
        command = ("diff-tree", "--stdin", "--always", "-r", "--raw", "-l1000", *plain, *root)
        output = self.git.lines(*command, *options, feed=pairs(commits))
        return read_patches(output, [commit.sha for commit in commits])


def fetch_missing(clone: Clone, span: CommitRange, repo: str = "") -> None:
    """Fetches what the range lacks, from the remote that names `repo` or else from origin.

    Branches, tags and the working tree stay as they are.
    """
    commits = _list(clone, span)
    if commits is not None and clone.read_files(commits)[1]:
        return
    remote = _remote(clone.git, repo)
    try:
        commits = commits or _fetch_commits(clone, span, remote)
        _, complete = clone.read_files(commits)
        if not complete:
            _fetch_contents(clone.git, commits, remote)
    except GitFailedError as error:
        raise GitError(f"{error}. Check that `git fetch {remote}` works there.") from error


def fetch_refs(clone: Clone, repo: str, *refspecs: str) -> None:
    """Fetches from the remote that names `repo`, or else from origin."""
    clone.git.text(*_FETCH, "--", _remote(clone.git, repo), *refspecs, online=True)


def _remote(git: Git, repo: str) -> str:
    addresses = git.remotes()
    if not addresses:
        raise InputError(f"{git.folder} has no remote to fetch from. Add one with `git remote`.")

    def preference(name: str) -> tuple[bool, bool]:
        address = addresses[name].lower().rstrip("/").removesuffix(".git")
        return bool(repo) and address.endswith(repo.lower()), name == "origin"

    return max(addresses, key=preference)


def _list(clone: Clone, span: CommitRange) -> list[Commit] | None:
    try:
        return clone.commits(span)
    except IncompleteCloneError:
        return None


def _fetch_commits(clone: Clone, span: CommitRange, remote: str) -> list[Commit]:
    git = clone.git
    wanted = "+HEAD:refs/perftriage/fetched"
    git.text(*_FETCH, "--", remote, wanted, online=True)
    if re.fullmatch(r"[0-9a-f]{40,64}", span.compare):  # it may be on another branch
        with suppress(GitFailedError):
            by_hash = f"+{span.compare}:refs/perftriage/compared/{span.compare}"
            git.text(*_FETCH, "--", remote, by_hash, online=True)
            wanted = by_hash
    for deepening in _DEEPENINGS:
        if not git.is_shallow or _list(clone, span) is not None:
            break
        git.text(*_FETCH, deepening, "--", remote, wanted, online=True)
    commits = _list(clone, span)
    if commits is None:
        raise InputError(f"The remote {remote} does not have {span} either. Check the two commits.")
    return commits


def _fetch_contents(git: Git, commits: list[Commit], remote: str) -> None:
    """All the blobs in one request, where git would ask once for each commit."""
    raw = git.text("diff-tree", "--stdin", "-r", "--raw", feed=pairs(commits), online=True)
    blobs = set()
    for old_mode, new_mode, old, new in re.findall(r"(?m)^:(\d+) (\d+) (\w+) (\w+) ", raw):
        sides = ((old_mode, old), (new_mode, new))
        blobs |= {blob for mode, blob in sides if mode != _SUBMODULE and blob.strip("0")}
    no_haggling = ("-c", "fetch.negotiationAlgorithm=noop")
    command = (*no_haggling, *_FETCH, "--filter=blob:none", "--stdin", "--", remote)
    git.text(*command, feed=sorted(blobs), online=True)
