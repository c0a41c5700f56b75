"""Which later commits of a range may have undone a commit."""

from collections import Counter
from collections.abc import Mapping, Sequence

from perftriage.core.commits.messages import find_undoings
from perftriage.core.model.commit import Commit

Versions = Mapping[str, tuple[str, str]]  # by path: the file's hash before and after a commit

_MOST_RESTORERS = 3


def weigh_rewrites(
    commits: Sequence[Commit], versions: Mapping[str, Versions], sha: str
) -> dict[str, float]:
    """Weighs the commits after `sha`, by their hashes. `commits` are oldest first.

    One that reverts it, or puts one of its files back, weighs 1. The others that touch its files
    share at most 1, and weigh less the more often the range touches that file.
    """
    shas = [commit.sha for commit in commits]
    own = versions.get(sha, {})
    touches = Counter(path for files in versions.values() for path in files if path in own)
    weights, restorers = {}, []
    for later in shas[shas.index(sha) + 1 :]:
        shared = {path: pair for path, pair in versions.get(later, {}).items() if path in own}
        if any(after == own[path][0] for path, (_, after) in shared.items()):
            restorers.append(later)
        elif shared:
            weights[later] = max(1 / touches[path] for path in shared)
    reverts = [
        later
        for later, undoing in find_undoings(commits).items()
        if undoing.target and undoing.target.sha == sha
    ]
    total = max(sum(weights.values()), 1.0)
    shares = {later: weight / total for later, weight in weights.items()}
    return shares | dict.fromkeys([*reverts, *restorers[:_MOST_RESTORERS]], 1.0)
