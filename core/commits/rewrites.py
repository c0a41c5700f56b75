"""Which later commits of a range may have undone a commit."""

from collections import Counter
from collections.abc import Mapping, Sequence

from perftriage.core.commits.messages import find_undoings
from perftriage.core.model.commit import Commit

Versions = Mapping[str, tuple[str, str]]  # by path: the file's hash before and after a commit

_MOST_RESTORERS = 3
_COMMON_WEIGHT = 0.75  # shared by the whole range


def weigh_rewrites(
    commits: Sequence[Commit], versions: Mapping[str, Versions], sha: str
) -> dict[str, float]:
    """Weighs the commits after `sha`, by their hashes. `commits` are oldest first.

    One that reverts it, or puts one of its files back, weighs 1. The others that touch its files
    share a weight of 1. A file that most commits touch says little, so it gives only a little.
    """
    shas = [commit.sha for commit in commits]
    own = versions.get(sha, {})
    touches = Counter(path for files in versions.values() for path in files if path in own)
    common = {path for path, count in touches.items() if count > len(shas) / 2}
    shared = {
        later: paths
        for later in shas[shas.index(sha) + 1 :]
        if (paths := own.keys() & versions.get(later, {}).keys())
    }
    telling = [later for later, paths in shared.items() if paths - common]
    restorers = [
        later
        for later, paths in shared.items()
        if any(versions[later][path][1] == own[path][0] for path in paths)
    ]
    reverts = [
        later
        for later, undoing in find_undoings(commits).items()
        if undoing.target and undoing.target.sha == sha
    ]
    return (
        dict.fromkeys(shared, _COMMON_WEIGHT / len(shas))
        | {later: 1 / len(telling) for later in telling}
        | dict.fromkeys([*reverts, *restorers[:_MOST_RESTORERS]], 1.0)
    )
