"""A case as the bot would file it, with the history pages that it links to."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from perftriage.core.clock import HOUR, format_time
from perftriage.core.intake.markup import escape
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.filing import CommitRange, FiledTest, Filing
from perftriage.core.model.issue import Comment, Issue
from perftriage.core.model.series import Series
from perftriage.core.sandbox.demo import places, plants
from perftriage.core.sandbox.demo.cases import DemoCase, Twist
from perftriage.core.sandbox.demo.repository import LabRun, Repositories
from perftriage.core.sandbox.demo.traces import DemoSeries, SeriesKind, values_of
from perftriage.core.sandbox.github.api import FILER
from perftriage.core.sandbox.history_pages import page_url, write_page
from perftriage.core.units import BYTES, NANOSECONDS, Quantity, display_scale, format_percent

_ROWS_IN_BODY = 5
_ODD_PAGE = "<html><body><div id='app'></div><script src='charts.js'></script></body></html>"
_COLLEAGUE = "demo-colleague"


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
            (_COLLEAGUE, _agent_comment(tests, cause, created_at + HOUR)),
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


def _publish(case: DemoCase, trace: DemoSeries, runs: list[LabRun], sandbox: Path) -> FiledTest:
    values = values_of(trace, case.config.queue, case.run)
    url = page_url(places.HISTORY_ORIGIN, case.config, trace.test, trace.counter)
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
