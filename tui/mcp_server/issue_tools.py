"""The tools about issues and their commits. A tool's docstring is what the agent reads."""

from typing import Annotated

from pydantic import BaseModel, Field

from perftriage.core.clock import format_iso
from perftriage.core.commits.patches import hunks_holding
from perftriage.core.desk import Desk
from perftriage.core.desk.agents.access import fetch_named_issue, fetch_readable
from perftriage.core.desk.agents.explanations import fetch_and_explain
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import rows_and_drafts
from perftriage.core.desk.issues.stored import history_of
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources import benchmarks
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.triage.suspects import fetch_ranking, find_test
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import FileDiff, RankedCommit, SuspectStatus
from perftriage.core.model.evidence import Level
from perftriage.core.model.explanation import LONGEST_EXPLANATION, Explanation
from perftriage.core.model.job import JobKind
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.row import Row
from perftriage.core.model.series import Series
from perftriage.core.privacy import about_issue
from perftriage.tui.mcp_server.answers import (
    Hash,
    IssueName,
    Offset,
    PageOf,
    PercentChange,
    Quoted,
    TestName,
    TextPage,
    change,
    page,
    quote,
    text_page,
)

_MOST_LISTED = 10  # of anything that has no pages
_LINES_ABOVE = 60  # a benchmark, where its set-up tends to be


class QueueEntry(BaseModel):
    issue: str
    title: Quoted
    verdict: Verdict
    proposal: str
    tests: int
    worst_test: Quoted
    percent: float | None


def queue(
    desk: Desk,
    matching: Annotated[str, Field(description="As in: verdict:regression os:linux Json")] = "",
    offset: Offset = 0,
) -> PageOf[QueueEntry]:
    """Lists the open issues and the drafts, as of the last sync or scan."""

    def entry(row: Row) -> QueueEntry:
        return QueueEntry(
            issue=row.key,
            title=quote(row.title),
            verdict=row.verdict,
            proposal=row.rule.traits.title,
            tests=row.test_count,
            worst_test=quote(row.worst_test),
            percent=row.change and round(row.change, 2),
        )

    return page(rows_and_drafts(desk, matching), offset, entry)


class CulpritEntry(BaseModel):
    commit: str
    title: Quoted
    level: Level
    change: PercentChange | None
    share_of_filed_change: float | None


class ReportedTest(BaseModel):
    name: Quoted
    configuration: Quoted
    verdict: Verdict
    reason: Quoted
    baseline: Quoted
    compare: Quoted
    higher_is_better: bool
    step_in_history: PercentChange | None
    range: Quoted | None
    culprits: list[CulpritEntry]
    caveats: list[Quoted]


class JobEntry(BaseModel):
    job: int
    kind: JobKind
    status: str


class ExplanationEntry(BaseModel):
    """Written by a model."""

    text: Quoted
    suspect: str | None
    caution: str | None


class IssueReport(BaseModel):
    issue: str
    title: Quoted
    verdict: Verdict
    proposal: str
    tests: PageOf[ReportedTest]
    problems: list[Quoted]
    remarks: list[Quoted]
    siblings: list[str]
    jobs: list[JobEntry]
    explanations: list[ExplanationEntry]


def report(desk: Desk, issue: IssueName, offset: Offset = 0) -> IssueReport:
    """An issue's verdict, its tests (the worst first) with their culprits, its newest jobs, and
    its explanations. A culprit whose level is `guessed` has not been measured."""
    found = fetch_named_issue(desk, issue)

    def said(text: str) -> Quoted:
        return quote(about_issue(text, desk.settings, found))

    def entry(test: TestAssessment) -> ReportedTest:
        return ReportedTest(
            name=quote(test.filed.id),
            configuration=quote(str(test.filed.config)),
            verdict=test.verdict,
            reason=said(test.reason),
            baseline=quote(str(test.filed.baseline)),
            compare=quote(str(test.filed.compare)),
            higher_is_better=test.filed.higher_is_better,
            step_in_history=change(test.judgement.size),
            range=quote(str(test.range)) if test.range else None,
            culprits=[
                CulpritEntry(
                    commit=one.commit.sha,
                    title=quote(one.commit.title),
                    level=one.level,
                    change=change(one.effect),
                    share_of_filed_change=one.share and round(one.share, 2),
                )
                for one in test.culprits[:_MOST_LISTED]
                if one.commit
            ],
            caveats=[said(caveat.text) for caveat in test.judgement.caveats[:_MOST_LISTED]],
        )

    return IssueReport(
        issue=found.key,
        title=quote(found.title),
        verdict=found.verdict,
        proposal=propose(desk, found).rule.traits.title,
        tests=page(found.ranked_tests, offset, entry),
        problems=[said(problem) for problem in found.problems[:_MOST_LISTED]],
        remarks=[quote(str(remark)) for remark in found.remarks[:_MOST_LISTED]],
        siblings=[one.key for one in found.event.siblings[:_MOST_LISTED]] if found.event else [],
        jobs=[
            JobEntry(job=job.id, kind=job.request.kind, status=job.status)
            for job in list_jobs(desk, found.key)[:_MOST_LISTED]
        ],
        explanations=[_explanation(found, one) for one in found.explanations],
    )


class HistoryPoint(BaseModel):
    index: int
    value: float
    date: str | None
    commit: str | None


class HistoryOfTest(BaseModel):
    test: Quoted
    unit: Quoted | None
    filed_index: int | None
    step_index: int | None
    points: PageOf[HistoryPoint]


def history(
    desk: Desk, issue: IssueName, test: TestName = None, offset: Offset = 0
) -> HistoryOfTest:
    """A test's points, the newest first. `step_index` is the first point of the new level."""
    found = fetch_named_issue(desk, issue)
    chosen = find_test(found, test)
    series = history_of(desk, found.key, chosen.filed.id)
    if not isinstance(series, Series):
        raise InputError("The test has no history. Its reason in `report` says what is known.")

    def point(at: int) -> HistoryPoint:
        sha = series.commits[at][:12] if series.commits else ""
        return HistoryPoint(
            index=at,
            value=series.values[at],
            date=format_iso(series.dates[at]) if series.dates else None,
            commit=sha if sha.isalnum() else None,
        )

    return HistoryOfTest(
        test=quote(chosen.filed.id),
        unit=quote(series.unit) if series.unit else None,
        filed_index=chosen.judgement.filed_index,
        step_index=chosen.judgement.step_index,
        points=page(range(len(series.values))[::-1], offset, point),
    )


class SuspectEntry(BaseModel):
    commit: str
    title: Quoted
    standing: SuspectStatus
    reasons: Quoted


class SuspectsOfTest(BaseModel):
    test: Quoted
    advice: str
    outside_the_range: list[Quoted]
    commits: PageOf[SuspectEntry]


def suspects(
    desk: Desk, issue: IssueName, test: TestName = None, offset: Offset = 0
) -> SuspectsOfTest:
    """The commits of a test's range, the likeliest culprit first. A rank is a guess."""
    found = fetch_named_issue(desk, issue)
    chosen = find_test(found, test).filed.id
    ranking = fetch_ranking(desk, found, chosen)

    def entry(one: RankedCommit) -> SuspectEntry:
        title, reasons = quote(one.commit.title), quote("; ".join(one.reasons))
        return SuspectEntry(
            commit=one.commit.sha, title=title, standing=one.standing, reasons=reasons
        )

    return SuspectsOfTest(
        test=quote(chosen),
        advice=ranking.advice,
        outside_the_range=[
            quote(about_issue(one, desk.settings, found)) for one in ranking.outside[:_MOST_LISTED]
        ],
        commits=page(ranking.candidates, offset, entry),
    )


class CommitDiff(BaseModel):
    commit: str
    parent: str | None
    message: Quoted
    diff: TextPage


def diff(
    desk: Desk,
    issue: IssueName,
    commit: Hash,
    path: Annotated[str, Field(description="Only the files whose path holds this")] = "",
    holding: Annotated[str, Field(description="Only the hunks that hold this text")] = "",
    offset: Offset = 0,
) -> CommitDiff:
    """A commit's message, its files, and its diff against its first parent. The commit is one of
    the issue's range, or of the user's clone."""
    sha = fetch_readable(desk, fetch_named_issue(desk, issue), commit)
    repository = CommitSource.of_code(desk)
    found = repository.commit(sha)
    files = [one for one in repository.diff(found) if path in one.change.path]
    if holding:
        files = [part for one in files if (part := hunks_holding(one, holding)).patch]
    if (path or holding) and not files:
        raise InputError("Nothing in this commit's diff matches. Leave `path` or `holding` out.")
    listing = [f"{f.status} {f.path} +{f.added} -{f.deleted}" for f in (f.change for f in files)]
    return CommitDiff(
        commit=found.sha,
        parent=next(iter(found.parents), None),
        message=quote(f"{found.title}\n\n{found.body}".strip(), LONGEST_EXPLANATION),
        diff=text_page([*listing, *(line for one in files for line in _patch(one))], offset),
    )


def _patch(file: FileDiff) -> list[str]:
    names = f"--- {file.change.old_path or file.change.path}", f"+++ {file.change.path}"
    return ["", *names, *"\n".join(filter(None, (file.patch, file.note))).split("\n")]


class SourceOfBenchmark(BaseModel):
    path: Quoted
    first_line: int
    last_line: int
    file: TextPage


def benchmark_source(
    desk: Desk, issue: IssueName, test: TestName = None, offset: Offset | None = None
) -> SourceOfBenchmark:
    """The file that holds a test's benchmark. Without `offset`, the page that shows it."""
    filed = find_test(fetch_named_issue(desk, issue), test).filed
    if (source := benchmarks.benchmark_source(desk, filed)) is None:
        raise InputError(
            "The benchmark's source was not found. Its user can set [code] benchmarks_clone."
        )
    start = max(source.first_line - _LINES_ABOVE, 0) if offset is None else offset
    return SourceOfBenchmark(
        path=quote(source.path),
        first_line=source.first_line,
        last_line=source.last_line,
        file=text_page(source.text.split("\n"), start),
    )


def explain(
    desk: Desk,
    issue: IssueName,
    text: Annotated[
        str, Field(description=f"Plain text with `code`, up to {LONGEST_EXPLANATION} characters")
    ],
    suspect: Annotated[
        str | None, Field(description="The hash of the commit in the range; else the culprit")
    ] = None,
) -> ExplanationEntry:
    """Attaches your account of how a commit changes the benchmark, in place of an earlier one of
    that commit. It is shown as a model's guess, and changes no verdict or proposal. A later
    bisection gives its suspect more weight."""
    explained = fetch_and_explain(desk, fetch_named_issue(desk, issue), text, suspect)
    return _explanation(explained, explained.explanations[0])


def _explanation(issue: Assessment, one: Explanation) -> ExplanationEntry:
    return ExplanationEntry(
        text=quote(one.text, LONGEST_EXPLANATION),
        suspect=one.suspect or None,
        caution=issue.caution_about(one) or None,
    )
