"""The sources of history that the settings turn on."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from perftriage.core.desk import Desk
from perftriage.core.desk.sources.history_health import sample_path
from perftriage.core.errors import GitError, InputError
from perftriage.core.git import Git
from perftriage.core.history.files.axis import Position
from perftriage.core.history.files.read import Locate
from perftriage.core.history.files.source import FileSource
from perftriage.core.history.source import HistorySource
from perftriage.core.home import private_file
from perftriage.core.store.histories import series_from_page


class OpenSource(HistorySource, Protocol):
    def close(self) -> None: ...


def history_sources(desk: Desk) -> list[OpenSource]:
    """Opens the sources in order of preference. Each is thread-safe, and must be closed."""
    builders = {"pages": _pages, "kusto": _kusto, "files": _files}
    built = (builders[name](desk) for name in dict.fromkeys(desk.settings.history.sources))
    return [source for source in built if source is not None]


def locator(clone: Path) -> Locate:
    """Finds commits in the clone's history. Raises InputError if it is no clone."""
    return partial(_locate, Git(clone))


def keep_sample(desk: Desk, page: bytes) -> None:
    """Saves a page that was not understood. A full disk must not stop the sync over it."""
    with suppress(OSError):
        private_file(sample_path(desk)).write_bytes(page)


def _pages(desk: Desk) -> OpenSource | None:
    from perftriage.core.history.pages.source import PageSource

    history = desk.settings.history
    # With no origin, it would only add its excuse to those of the sources in use.
    if not history.origins and (history.kusto.cluster or history.files.paths):
        return None
    return PageSource(
        history,
        desk.transport,
        desk.clock,
        recall=partial(series_from_page, desk.cache),
        keep_sample=partial(keep_sample, desk),
    )


def _kusto(desk: Desk) -> OpenSource | None:
    if not desk.settings.history.kusto.cluster:
        return None
    from perftriage.core.history.kusto import KustoSource

    return KustoSource(desk.settings.history.kusto, desk.settings.lab.helix.queues)


def _files(desk: Desk) -> OpenSource | None:
    files, clone = desk.settings.history.files, desk.settings.code.clone
    if not files.paths:
        return None
    try:
        locate = locator(Path(clone)) if clone else None
    except (InputError, GitError):
        locate = None  # dates give the order, and `doctor` reports the clone
    paths = [desk.home.config_dir / Path(path).expanduser() for path in files.paths]
    return FileSource(paths, files, locate, desk.settings.lab.helix.queues)


def _locate(git: Git, commits: Collection[str]) -> dict[str, Position]:
    shas = git.find_commits(list(commits))
    wanted = set(shas.values())
    if not wanted:
        return {}
    options = ("--date-order", "--reverse", "--timestamp", "--stdin")
    ancestry = (
        line.decode().split() for line in git.lines("rev-list", *options, feed=sorted(wanted))
    )
    positions = {
        sha: Position(rank, float(date), sha)
        for rank, (date, sha) in enumerate(ancestry)
        if sha in wanted
    }
    return {name: positions[sha] for name, sha in shas.items() if sha in positions}
