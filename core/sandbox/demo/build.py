"""Building the demo's sandbox. The result depends only on the hour that the clock shows."""

from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perftriage.core.clock import DAY, HOUR, Clock
from perftriage.core.model.issue import Issue
from perftriage.core.sandbox.demo import places, sources
from perftriage.core.sandbox.demo.cases import CASES, Twist
from perftriage.core.sandbox.demo.reports import file_case
from perftriage.core.sandbox.demo.repository import Repositories, create_repositories
from perftriage.core.sandbox.github.api import SimulatedGitHub
from perftriage.core.sandbox.github.faults import RateLimits

FIRST_ISSUE = 7401
_HANDED_OVER = ("tenet-performance", "tenet-performance-benchmarks")
_PLATFORMS = ("os-linux", "os-windows", "arch-x64", "arch-arm64")


def build(sandbox: Path, clock: Clock, writes_per_minute: int, writes_per_hour: int) -> None:
    last_run = clock.now() // HOUR * HOUR - HOUR
    repositories = create_repositories(sandbox, last_run)
    people = {pull.number: pull.people for pull in repositories.pulls}
    (sandbox / places.PEOPLE).write_bytes(msgspec.json.encode(people))
    with closing(SimulatedGitHub(sandbox / places.GITHUB, clock)) as github:
        github.set_limits(RateLimits(2 * writes_per_minute, 2 * writes_per_hour))
        _add_repositories(github, repositories)
        _add_reports(github, repositories, sandbox)
        _add_other_issues(github, last_run)


def _add_repositories(github: SimulatedGitHub, repositories: Repositories) -> None:
    areas = [area.label for area in sources.AREAS]
    labels = ["untriaged", "outside-cause", *_HANDED_OVER, *_PLATFORMS, *areas]
    members = list(dict.fromkeys(area.developer for area in sources.AREAS))
    github.add_repo(places.ISSUES, labels, members=members)
    github.add_repo(places.CODE, labels, members=members, bot_label="untriaged")
    github.add_repo(places.BENCHMARKS)
    for pull in repositories.pulls:
        github.add_pull(places.CODE, pull.number, pull.title, pull.people.author)


def _add_reports(github: SimulatedGitHub, repositories: Repositories, sandbox: Path) -> None:
    issues = [
        file_case(case, number, repositories, sandbox)
        for number, case in enumerate(CASES, FIRST_ISSUE)
    ]
    refs = github.add_issues(places.ISSUES, issues)
    for case, ref in zip(CASES, refs, strict=True):
        if case.twist is Twist.TRANSFERRED:
            moved = github.transfer(ref, places.CODE)
            github.edit(moved, labels=(*github.issue(moved).labels, *_HANDED_OVER))


def _add_other_issues(github: SimulatedGitHub, last_run: float) -> None:
    """A real repository's list holds more than reports."""
    rota = Issue("", "Triage rota for next month", "Add your name below.", author="demo-lead")
    (ref,) = github.add_issues(places.ISSUES, [replace(rota, created_at=last_run - DAY)])
    pull = github.add_pull(places.ISSUES, ref.number + 1, "Fix a link in the README", "demo-lead")
    github.edit(pull, is_open=True)
