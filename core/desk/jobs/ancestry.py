"""What a search asks of the repository while it runs."""

from contextlib import suppress
from pathlib import Path

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.rewrites import weigh_rewrites
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import PerftriageError
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Revision


def revisions(commits: list[Commit]) -> tuple[Revision, ...]:
    return tuple(Revision(c.sha, c.title, merge=len(c.parents) > 1) for c in commits)


class JobAncestry:
    """Reads the job's clone. Without one, it knows only the messages that the API has given."""

    def __init__(self, desk: Desk, clone: str) -> None:
        self._source = (
            CommitSource(desk, "", Clone(Path(clone))) if clone else CommitSource.of_code(desk)
        )

    def rewrites(self, span: CommitRange, sha: str) -> dict[str, float]:
        with suppress(PerftriageError):
            commits, clone = self._source.commits(span), self._source.clone
            return weigh_rewrites(commits, clone.file_versions(commits) if clone else {}, sha)
        return {}

    def branch(self, merge: str) -> tuple[Revision, ...]:
        clone = self._source.clone
        return revisions(clone.branch(merge)) if clone else ()

    def author(self, sha: str) -> str:
        clone = self._source.clone
        return clone.credit_branches([clone.describe(sha)])[0].author if clone else ""
