"""Fetches what a clone lacks for a range. Branches, tags and the working tree stay as they are."""

import re
from contextlib import suppress

from perftriage.core.commits.clone import Clone, IncompleteCloneError, pairs
from perftriage.core.errors import GitError, InputError
from perftriage.core.git import Git, GitFailedError
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import CommitRange

_FETCH = (
    *("fetch", "--quiet", "--no-tags", "--no-prune", "--refmap=", "--no-write-fetch-head"),
    *("--no-recurse-submodules", "--no-auto-gc"),
)
_DEEPENINGS = ("--deepen=200", "--deepen=2000", "--unshallow")
_SUBMODULE = "160000"


def fetch_missing(clone: Clone, span: CommitRange, repo: str = "") -> None:
    """Fetches what the range lacks, from the remote that names `repo` or else from origin."""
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
            by_hash = f"+{span.compare}:refs/perftriage/compare"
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
