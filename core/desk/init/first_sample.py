"""One real sample by the settings, to show that a commit can be built and measured."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from shlex import quote
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.derive.standards import is_near
from perftriage.core.desk import Desk
from perftriage.core.desk.init.first_config import Choices
from perftriage.core.desk.init.survey import Survey, series_to_try
from perftriage.core.desk.issues.inputs import filing_of
from perftriage.core.desk.issues.stored import queue_repo
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, recipe_for
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError, LabError
from perftriage.core.git import Git
from perftriage.core.history.files.series import TestSeries
from perftriage.core.home import Home, private_file
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.platforms import can_be_tried, covers
from perftriage.core.lab.protocols import Host, Round
from perftriage.core.lab.recipes.python.kinds import ASV
from perftriage.core.lab.recipes.python.recipe import interpreter_named_in
from perftriage.core.lab.requirements import recipe_and_commands, why_unsupported
from perftriage.core.lab.systems import fits
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.job import Build, JobKind, Request, Run
from perftriage.core.settings import Settings
from perftriage.core.units import Quantity

T = TypeVar("T")
_REPORTS_TO_TRY = 100


class FirstSample(Struct, frozen=True):
    test: str
    commit: str
    value: Quantity
    recorded: Quantity | None  # by the results or the issue, for the same commit

    @property
    def is_far_off(self) -> bool:
        """Whether what these settings measure would decide nothing until a person vouches."""
        return self.recorded is not None and not is_near(self.value, self.recorded, self.recorded)


class Trial(Struct, frozen=True):
    request: Request
    recorded: Quantity | None = None


class _Listener(SilentObserver):
    def __init__(self, log: Path, doing: Callable[[str, float, float | None], None]) -> None:
        self._log, self._doing = log, doing
        self._notes: dict[str, object] = {}
        self.runs: list[Run] = []
        self.problem = ""

    def doing(self, activity: str, done: float = 0, total: float | None = None) -> None:
        self._doing(activity, done, total)

    def log(self, text: str) -> None:
        with self._log.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"{text}\n")

    def built(self, build: Build) -> None:
        self.problem = build.problem

    def ran(self, run: Run) -> None:
        self.problem = run.problem
        self.runs.append(run)

    def remember(self, name: str, record: object) -> None:
        self._notes[name] = record

    def recall(self, name: str, record_type: type[T]) -> T | None:
        return cast(T | None, self._notes.get(name))


def _probe(desk: Desk, host: str, pythons: Collection[str] = ()) -> tuple[str, list[str]]:
    """Connects. Returns the host's platform, such as "Linux/x64", and the Pythons it lacks."""
    with closing(_host(desk, host, "", SilentObserver())) as opened:
        found = opened.open()
        script = "".join(f"{quote(p)} -V >/dev/null 2>&1 || echo {quote(p)}\n" for p in pythons)
        asked = opened.shell.ask(script) if pythons and isinstance(opened, ShellHost) else b""
    return f"{found.os}/{found.arch}", asked.decode().split()


def interpreter_for(home: Home, found: Survey, choices: Choices) -> tuple[str, list[str]]:
    """One Python for every test, and those that it stands in for, as the host lacks them.

    It is "" where each test can have the Python that its results name.
    """
    named = _interpreters_of(found.tests)
    if not (wanted := named or (found.asv_interpreters if choices.recipe == ASV else [])):
        return "", []
    _, lacking = _probe(Desk(home, settings=Settings()), choices.host, wanted)
    if named and not lacking:
        return "", []
    chosen = next((one for one in wanted if one not in lacking), "python3")
    return chosen, lacking if named or chosen not in wanted else []


def _interpreters_of(tests: Sequence[TestSeries]) -> list[str]:
    """The Pythons that made the newest results."""
    newest = max((test.series.dates[-1:] for test in tests), default=())
    current = (test for test in tests if test.series.dates[-1:] == newest)
    return sorted({interpreter_named_in(test.config) for test in current} - {""})


def trial_of_results(desk: Desk, tests: Sequence[TestSeries], name: str = "") -> Trial:
    """A test at its newest commit that the clone has, or else at the clone's head."""
    git = Git(Path(desk.settings.code.clone))
    test = series_to_try([one for one in tests if not name or name in (one.name, one.id)])
    commits = test.series.commits if test else ()
    known = git.find_commits([*commits, "HEAD"])
    at = next((at for at in reversed(range(len(commits))) if commits[at] in known), None)
    if not (commit := known.get("HEAD" if at is None else commits[at])):
        raise InputError(f"{git.top} has no commit to measure. Make one.")
    request = _request(desk, CommitRange(commit, commit), name)
    if test is None:
        return Trial(request)
    series = test.series
    request = replace(
        request, test=test.name, counter=test.counter, config=test.config, filed_unit=series.unit
    )
    return Trial(request, None if at is None else Quantity(series.values[at], series.unit))


def fetch_trial_of_queue(desk: Desk, name: str = "") -> Trial:
    """A test of one of the newest reports, at its compare commit."""
    settings, repo = desk.settings, queue_repo(desk)
    platform, _ = _probe(desk, settings.lab.host)
    system, _, arch = platform.partition("/")
    issues = (issue for page in desk.github.issue_pages(repo) for issue in page)
    filings = filter(None, map(filing_of, islice(issues, _REPORTS_TO_TRY)))
    tests = [
        test
        for filing in filings
        for test in filing.tests
        if test.range and name in ("", test.name) and not test.counter
        if fits(test.config, system, arch) and can_be_tried(settings, test)
        if not why_unsupported(settings, test.config)
    ]
    if not tests:
        wanted = name or "a test"
        raise LabError(f"No new report in {repo} has {wanted} that can be run on {platform}.")
    test = max(
        tests,
        key=lambda one: (
            not one.config.unusual_options,
            covers(settings, settings.lab.host, one.config, platform),
        ),
    )
    assert test.range
    source = CommitSource.of_code(desk)
    ends = (source.commit(end).sha for end in (test.range.baseline, test.range.compare))
    request = _request(desk, CommitRange(*ends), test.name)
    return Trial(replace(request, config=test.config, filed_unit=test.compare.unit), test.compare)


def take_sample(
    desk: Desk, trial: Trial, doing: Callable[[str, float, float | None], None]
) -> FirstSample:
    """Raises LabError with the cause and the log's path. The build is kept for the first job."""
    request, log = trial.request, private_file(desk.home.logs / "init.log")
    log.write_bytes(b"")
    commit, listener = request.range.compare, _Listener(log, doing)
    recipe = recipe_for(desk, request)
    with closing(_host(desk, request.host, request.clone, listener)) as host:
        if reason := recipe.why_unsupported(host.open()):
            raise LabError(reason)
        try:
            host.measure(recipe, Round(0, ((0, commit),)))
        except KeyboardInterrupt:
            host.cancel()
            raise
    run = listener.runs[-1] if listener.runs else None
    if run is None or run.value is None:
        problem = listener.problem or "nothing was run"
        raise LabError(f"At {short_sha(commit)}, {problem}. {log} has the output.")
    test = request.test or next((reading.test for reading in run.readings), "the benchmark")
    return FirstSample(test, commit, Quantity(run.value, run.unit), trial.recorded)


def _request(desk: Desk, span: CommitRange, test: str) -> Request:
    clone = desk.settings.code.clone
    clone = clone and str(Path(clone).expanduser().resolve())
    recipe, commands = recipe_and_commands(desk.settings)
    return Request(JobKind.VERIFY, span, clone, test, desk.settings.lab.host, recipe, commands)


def _host(desk: Desk, name: str, clone: str, observer: SilentObserver) -> Host:
    return host_for(desk, name, clone, os.urandom(8).hex(), observer)
