"""Finds a fix in a clone: its last commit, and the commit that it starts from."""

import re
from bisect import bisect_left
from contextlib import suppress

from perftriage.core.commits.clone import Clone, fetch_refs
from perftriage.core.errors import InputError
from perftriage.core.git import GitFailedError
from perftriage.core.model.filing import short_sha

_MAIN_LINES = (
    "refs/perftriage/fetched",
    *(f"refs/remotes/*/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master")),
)
_BRANCH = re.compile(r"\w[\w./+-]*")
_HASH = re.compile(r"[0-9a-f]{7,64}")
_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A mirror, or a remote that is set up for it, has every pull request.
_OF_OTHERS = re.compile(r"refs/(perftriage/(pull/|fix|compare)|(remotes/([^/]+/)?)?(pull|pr)/\d)")
_DEFAULT_BRANCH = "+HEAD:refs/perftriage/fetched"


def fetch_pull(clone: Clone, number: int, repo: str) -> str:
    """The newest commit of a pull request."""
    kept = f"refs/perftriage/pull/{number}"
    try:
        fetch_refs(clone, repo, _DEFAULT_BRANCH, f"+refs/pull/{number}/head:{kept}")
    except GitFailedError as error:
        raise InputError(
            f"Pull request {number} could not be fetched ({error.cause}). Check its number."
        ) from error
    return clone.resolve(kept)


def fetch_revision(clone: Clone, name: str, repo: str) -> str | None:
    """A commit or a branch that the clone lacks. None if its remote lacks it too."""
    if not (_BRANCH.fullmatch(name) and clone.git.remotes()):
        return None
    fetch_refs(clone, repo, _DEFAULT_BRANCH)
    if sha := clone.git.find_commits([name]).get(name):
        return sha
    source, kept = (
        name if _FULL_HASH.fullmatch(name) else f"refs/heads/{name}",
        "refs/perftriage/fix",
    )
    with suppress(GitFailedError):
        fetch_refs(clone, repo, f"+{source}:{kept}")
        return clone.resolve(kept)
    return None


def is_users_own(clone: Clone, name: str) -> bool:
    """Whether the clone has the commit, and not just as a pull request or from a fetch by name."""
    if not (sha := clone.git.find_commits([name]).get(name)):
        return False
    holders = clone.git.text("for-each-ref", "--format=%(refname)", f"--contains={sha}").split()
    if holders:
        return not all(map(_OF_OTHERS.match, holders))
    # A detached HEAD may hold it. If nothing does, a fetch may have left it behind.
    return not clone.git.text("rev-list", "--max-count=1", sha, "--not", "--all", "--")


def starting_point(clone: Clone, tip: str, name: str, regressed: str) -> str:
    """What a fix is compared with, so that it is credited with its own commits alone.

    That is where its branch left the main line, which for a commit on that line is its parent.
    A name on the main line, such as `main`, stands for all that came after the regression.
    """
    git = clone.git
    if tip == regressed or not (git.is_shallow or git.is_ancestor(regressed, tip)):
        raise InputError(
            f"{name} does not come after {short_sha(regressed)}, which has the regression, so it "
            "cannot take it back. Name a later commit, or rebase the fix."
        )
    is_one_commit = bool(_HASH.fullmatch(name))
    heads = set(git.text("for-each-ref", "--format=%(objectname)", *_MAIN_LINES).split())
    forks = []
    for head in sorted(head for head in heads if git.is_ancestor(regressed, head)):
        later = git.text("rev-list", "--first-parent", "--reverse", f"{regressed}..{head}", "--")
        line = [regressed, *later.split()]
        if tip in line and not is_one_commit:
            return regressed
        merged_at = bisect_left(line, True, key=lambda sha: git.is_ancestor(tip, sha))
        forks.append(git.merge_base(tip, line[merged_at - 1]))
    forks = [fork for fork in forks if fork and git.is_ancestor(regressed, fork)]
    if forks:
        return max(forks, key=lambda fork: sum(git.is_ancestor(other, fork) for other in forks))
    parents = clone.describe(tip).parents
    return parents[0] if is_one_commit and parents else regressed
