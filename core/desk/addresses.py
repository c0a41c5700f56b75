"""Web addresses that are fit to open. Each is built from the settings, or checked against them."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.desk.sources.commits import HASH
from perftriage.core.history.pages.source import allowed_link
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Blame
from perftriage.core.model.filing import short_sha
from perftriage.core.settings import Settings


class Address(Struct, frozen=True):
    what: str
    url: str


def web_root(api_url: str) -> str:
    """The site that belongs to an API: GitHub's, a tenant's, or an Enterprise Server's."""
    api = urlsplit(api_url)
    host, path = api.netloc.rpartition("@")[2], api.path.rstrip("/")
    if not path:
        host = host.removeprefix("api.")
    return f"{api.scheme}://{host}{path.removesuffix('/api/v3')}"


def addresses_of(
    issue: Assessment,
    settings: Settings,
    test: TestAssessment | None = None,
    commits: Sequence[Blame] = (),
) -> Iterator[Address]:
    """The issue, each commit with its pull request, and the test's chart.

    By default those are its culprits and its worst test.
    """
    root, repo = web_root(settings.github.api_url), settings.github.code_repo
    if ref := issue.ref:
        yield Address(f"issue {issue.label}", f"{root}/{ref.repo}/issues/{ref.number}")
    for commit in (commits or _culprits(issue)) if repo else ():
        if commit.pull:
            yield Address(f"pull request #{commit.pull}", f"{root}/{repo}/pull/{commit.pull}")
        if HASH.fullmatch(commit.sha):
            yield Address(f"commit {short_sha(commit.sha)}", f"{root}/{repo}/commit/{commit.sha}")
    test = test or issue.worst_test
    if test and (chart := allowed_link(settings.history, test.filed.history_url)):
        yield Address("lab's chart", chart)


def _culprits(issue: Assessment) -> list[Blame]:
    own = [blamed.commit for blamed in blamed_commits(issue)]
    return own or [cause.commit for cause in (issue.event.causes if issue.event else ())]
