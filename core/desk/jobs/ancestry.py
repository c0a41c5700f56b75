"""What a search asks of the repository while it runs."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.messages import Versions, weigh_rewrites
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import PerftriageError
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Revision


def revisions(commits: list[Commit]) -> tuple[Revision, ...]:
    return tuple(Revision(c.sha, c.title, merge=len(c.parents) > 1) for c in commits)


def path_revisions(path: list[Commit]) -> tuple[Revision, ...]:
    """Of commits that are each a parent of the next."""
    vias = ["", *(one.sha * (one.sha != child.parents[0]) for one, child in pairwise(path))]
    return tuple(replace(one, via=via) for one, via in zip(revisions(path), vias, strict=False))


class JobAncestry:
    """Reads the job's clone. Without one, it knows only the messages that the API has given."""

    def __init__(self, desk: Desk, clone: str) -> None:
        self._source = (
            CommitSource(desk, "", Clone(Path(clone))) if clone else CommitSource.of_code(desk)
        )
        self._lines: dict[CommitRange, tuple[list[Commit], Mapping[str, Versions]]] = {}

    def rewrites(self, span: CommitRange, sha: str) -> dict[str, float]:
        with suppress(PerftriageError):
            if span not in self._lines:
                self._lines[span] = self._line(span)
            return weigh_rewrites(*self._lines[span], sha)
        return {}

    def _line(self, span: CommitRange) -> tuple[list[Commit], Mapping[str, Versions]]:
        """The commits, and the files that each changes from the one before."""
        if (clone := self._source.clone) is None:
            return self._source.commits(span), {}
        path = clone.path(span)
        before = [span.baseline, *(commit.sha for commit in path)]
        steps = [replace(one, parents=(sha,)) for one, sha in zip(path, before, strict=False)]
        return path, clone.file_versions(steps)

    def branch(self, merge: str, via: str) -> tuple[Revision, ...]:
        clone = self._source.clone
        return path_revisions(clone.branch(merge, via)) if clone else ()

    def author(self, sha: str) -> str:
        clone = self._source.clone
        return clone.credit_branches([clone.describe(sha)])[0].author if clone else ""
