"""A benchmark's source: from the file that its issue links to, or found in a clone."""

from urllib.parse import quote

from msgspec.structs import replace

from perftriage.core.commits.benchmark import find_in_clone, locate, read_link
from perftriage.core.commits.clone import IncompleteCloneError
from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.model.commit import BenchmarkSource
from perftriage.core.model.filing import FiledTest


def benchmark_source(desk: Desk, test: FiledTest, *, ask: bool = True) -> BenchmarkSource | None:
    """A link is followed only into the repositories of the settings. `ask` allows the API."""
    benchmarks, code = CommitSource.of_benchmarks(desk), CommitSource.of_code(desk)
    settings = desk.settings
    known = {settings.code.benchmarks.lower(): benchmarks, settings.github.code_repo.lower(): code}
    link = read_link(test.source_url)
    repository = known.get(link.repo.lower()) if link else None
    if link and repository and repository.clone:
        text = repository.clone.read(link.path, link.revision) or repository.clone.read(link.path)
        if text:
            return locate(test.name, link.path, text, link.line) or BenchmarkSource(link.path, text)
    compare = test.range.compare if test.range else "HEAD"
    for repo, clone, revision in (
        (settings.code.benchmarks, benchmarks.clone, "HEAD"),
        (settings.github.code_repo, code.clone, compare),
    ):
        try:
            if clone and (found := find_in_clone(clone, test.name, sha := clone.resolve(revision))):
                lines = f"{quote(found.path)}#L{found.first_line}-L{found.last_line}"
                return replace(found, address=repo and f"{repo}/blob/{sha}/{lines}")
        except IncompleteCloneError:
            continue
    if link and repository and (text := repository.read(link.path, link.revision, ask=ask)):
        return locate(test.name, link.path, text, link.line) or BenchmarkSource(link.path, text)
    return None
