"""Whom to tell about a commit."""

from contextlib import suppress

from perftriage.core.commits.api import MOST_FILES
from perftriage.core.commits.messages import reversal_of
from perftriage.core.commits.owners import (
    CODEOWNERS_PATHS,
    area_label_of,
    authors_of,
    code_owners,
    find_area,
)
from perftriage.core.commits.paths import changes_only, main_areas, places_of
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import PerftriageError
from perftriage.core.model.commit import Commit
from perftriage.core.model.evidence import Blame


def blame(desk: Desk, sha: str) -> Blame:
    """Finds a commit's authors and owners, as far as the network and the clone allow."""
    repository = CommitSource.of_code(desk)
    try:
        commit = repository.commit(sha)
    except PerftriageError:
        commit = Commit(sha, "")
    return blame_commit(desk, repository, commit)


def blame_commit(desk: Desk, repository: CommitSource, commit: Commit) -> Blame:
    settings = desk.settings.code
    pull, reachable = None, True
    try:
        pull = repository.pull(commit)
    except PerftriageError:
        reachable = False

    def read(path: str) -> str:
        with suppress(PerftriageError):
            return repository.read(path, ask=reachable) or ""
        return ""

    places = places_of(commit, desk.settings.ranking)
    by_path = next((area.label for area in main_areas(places) if area.label), "")
    label = area_label_of(pull, settings.area_prefix, by_path)
    owners: tuple[str, ...] = ()
    if label and settings.owners_file and (row := find_area(read(settings.owners_file), label)):
        owners = row[1]
        label = row[0] if label == by_path else label
    if places and not owners:
        paths = [place.change.path for place in places if not place.kind]
        rules = next(filter(None, map(read, CODEOWNERS_PATHS)), "")
        owners = code_owners(rules, paths or [place.change.path for place in places])
    authors = authors_of(commit, pull, settings.bots)
    number = pull.number if pull else commit.pull
    is_whole = len(commit.files or ()) < MOST_FILES or repository.clone is not None
    return Blame(
        *(commit.sha, commit.title, number, authors, owners, label, len(commit.parents) > 1),
        changes_only=changes_only(commit, desk.settings.ranking) if is_whole else "",
        parent=next(iter(commit.parents), ""),
        reversal=reversal_of(commit),
    )
