"""Building the demo's sandbox. The result depends only on the hour that the clock shows."""

from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec.structs import replace

from perftriage.core.clock import DAY, HOUR, Clock, format_time
from perftriage.core.intake.markup import escape
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Comment, Issue
from perftriage.core.model.series import Series
from perftriage.core.sandbox.demo import places, plants, sources
from perftriage.core.sandbox.demo.cases import (
    CASES,
    DemoCase,
    DemoSeries,
    SeriesKind,
    Twist,
    unfiled,
    values_of,
)
from perftriage.core.sandbox.demo.repository import LabRun, Repositories, create_repositories
from perftriage.core.sandbox.github.api import FILER, SimulatedGitHub
from perftriage.core.sandbox.history_pages import page_url, write_page
from perftriage.core.units import BYTES, NANOSECONDS, Quantity, display_scale, format_percent

FIRST_ISSUE = 7401
_HANDED_OVER = ("tenet-performance", "tenet-performance-benchmarks")
_PLATFORMS = ("os-linux", "os-windows", "arch-x64", "arch-arm64")
_ROWS_IN_BODY = 5
_ODD_PAGE = "<html><body><div id='app'></div><script src='charts.js'></script></body></html>"
_COLLEAGUE = "demo-colleague"


def build(sandbox: Path, clock: Clock) -> None:
    last_run = clock.now() // HOUR * HOUR - HOUR
    repositories = create_repositories(sandbox, last_run)
    people = {pull.number: pull.people for pull in repositories.pulls}
    (sandbox / places.PEOPLE).write_bytes(msgspec.json.encode(people))
    with closing(SimulatedGitHub(sandbox / places.GITHUB, clock)) as github:
        _add_repositories(github, repositories)
        _add_reports(github, repositories, sandbox)
        _add_other_issues(github, last_run)
    for config, trace in unfiled():
        _write_page(config, trace, values_of(trace, config.queue, 0), repositories.runs, sandbox)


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


def file_case(case: DemoCase, number: int, repositories: Repositories, sandbox: Path) -> Issue:
    runs = repositories.runs
    tests = tuple(_publish(case, trace, runs, sandbox) for trace in case.traces)
    platform = f"{case.config.os_family}/{case.config.arch}"
    filing = Filing(tests, platform, runs[case.run].date)
    title, body, created_at = write_title(filing), write_body(filing), runs[case.run].date + HOUR
    thread: list[tuple[str, str]] = []
    if case.twist is Twist.CONTINUED:
        body = write_body(replace(filing, tests=tests[:_ROWS_IN_BODY]))
        thread = [(FILER, write_body(replace(filing, tests=tests[_ROWS_IN_BODY:])))]
    elif case.twist is Twist.AGENT_COMMENT:
        cause = repositories.planted[plants.THREAD_POOL]
        thread = [
            ("demo-agent[bot]", _agent_comment(tests, cause, created_at + HOUR)),
            (_COLLEAGUE, "The same tests jumped for a day some weeks ago. Was that reverted?"),
        ]
    elif case.twist is Twist.TRANSFERRED:
        thread = [(_COLLEAGUE, "This lasts, and other arm64 machines show it too. Moving it over.")]
    elif case.twist is Twist.TRIAGED:
        thread = [(_COLLEAGUE, "I will keep an eye on this one.")]
    return Issue(
        "",
        title,
        body,
        number=number,
        author=FILER,
        labels=_labels(case, "Improvement" in title),
        created_at=created_at,
        updated_at=created_at + len(thread) * HOUR,
        comments=tuple(
            Comment(0, author, text, created_at + place * HOUR)
            for place, (author, text) in enumerate(thread, 1)
        ),
    )


def _labels(case: DemoCase, improved: bool) -> tuple[str, ...]:
    config = case.config
    return (
        *(() if case.twist is Twist.TRIAGED else ("untriaged",)),
        "perf-improvement" if improved else "perf-regression",
        f"os-{config.os_family.lower()}",
        f"arch-{config.arch}",
        *(f"{name.lower()}-{value}" for name, value in config.options),
    )


def _write_page(
    config: Config, trace: DemoSeries, values: list[float], runs: list[LabRun], sandbox: Path
) -> str:
    """Gives the page's address, which for some kinds of series leads nowhere."""
    url = page_url(places.HISTORY_ORIGIN, config, trace.test, trace.counter)
    if trace.kind not in (SeriesKind.NO_PAGE, SeriesKind.SIZE):
        series = Series(
            tuple(values),
            NANOSECONDS,
            tuple(run.date for run in runs),
            tuple(run.commit for run in runs),
            tuple(run.benchmarks_commit for run in runs),
        )
        file = places.page_file(sandbox, unquote(urlsplit(url).path))
        file.parent.mkdir(exist_ok=True)
        page = _ODD_PAGE if trace.kind is SeriesKind.ODD_PAGE else write_page(series, trace.test)
        file.write_text(page, encoding="utf-8")
    return url


def _publish(case: DemoCase, trace: DemoSeries, runs: list[LabRun], sandbox: Path) -> FiledTest:
    values = values_of(trace, case.config.queue, case.run)
    url = _write_page(case.config, trace, values, runs, sandbox)
    unit = BYTES if trace.kind is SeriesKind.SIZE else NANOSECONDS
    return FiledTest(
        trace.test,
        _as_printed(values[case.run - 1], unit),
        _as_printed(values[case.run], unit),
        CommitRange(runs[case.run - 1].commit, runs[case.run].commit),
        case.config,
        group=trace.test.partition("(")[0].rpartition(".")[0] or trace.test,
        counter=trace.counter,
        history_url=url,
    )


def _as_printed(value: float, unit: str) -> Quantity:
    divisor, _ = display_scale(value, unit)
    return Quantity(round(value / divisor, 2) * divisor, unit)


def _agent_comment(tests: tuple[FiledTest, ...], cause: str, date: float) -> str:
    """Like the real agent, it is not always right: it calls the last test noise."""
    rows = "\n".join(
        f"| {escape(test.name)} | {test.baseline} | {test.compare} "
        f"| {format_percent(test.change_percent)} "
        + ("| Y | Within variance |" if test is tests[-1] else "| N | Step change |")
        for test in tests
    )
    return f"""## 🔍 Automated Triage Analysis

**Summary**: The pool tests slowed down together, probably because of {cause[:7]}.

**Finding Confidence**: 4/5 (analysis accuracy)
**Regression Confidence**: 4/5 (likelihood of true regression)

**Likely Cause**: {cause}

<details>
<summary>📊 Full Analysis (click to expand)</summary>

### Test Analysis

| Test Name | Baseline | Compare | Δ% | Noise? | Assessment |
|---|---|---|---|---|---|
{rows}

### Bisection Results

| Test | Status | Culprit Commit | Relevance | Duration |
|---|---|---|---|---|
| ProducerConsumer | ⚠️ Inconclusive | - | - | 140s |

### Recommended Actions

1. Verify {cause[:7]} against its parent.
2. Ask the thread pool's owners whether the cost is expected.

</details>

*Generated by PerfTriageAgent on {format_time(date)} UTC*
"""
