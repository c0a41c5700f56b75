"""The tools that start and read jobs. They give no log, command or host, which are private."""

import time
from statistics import median
from typing import Annotated

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from perftriage.core.desk import Desk
from perftriage.core.desk.agents import jobs
from perftriage.core.desk.agents.access import fetch_named_issue, issue_job
from perftriage.core.desk.jobs.answers import about_job, answer_for_others
from perftriage.core.desk.jobs.disassemblies import disassembly_of
from perftriage.core.desk.jobs.profiles import CallPath, callers_of, find_function, profile_of
from perftriage.core.desk.jobs.status import measured_commits, summary_for_others
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Level
from perftriage.core.model.job import Job, JobKind, JobState, Measured, Side
from perftriage.core.model.profile import Change, Function, Profile
from perftriage.core.report.jobs import about_method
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
from perftriage.tui.mcp_server.issue_tools import CulpritEntry

_LONGEST_WAIT = 50  # seconds; clients tend to give up after a minute
_POLL_SECONDS = 0.2
_LONGEST_SUMMARY = 2_000


class MeasuredCommit(BaseModel):
    commit: str
    runs: int
    median: float | None
    unit: Quoted | None
    side: Side | None


class RecoveredShare(BaseModel):
    """Of the regression, with its 95% interval. 1 is all of it."""

    value: float
    low: float
    high: float


class JobReport(BaseModel):
    job: int
    kind: JobKind
    issue: str
    test: Quoted
    state: JobState
    status: str
    seconds_left: int | None
    good: str
    bad: str
    summary: Quoted | None
    change: PercentChange | None
    recovered: RecoveredShare | None
    culprits: list[CulpritEntry]
    measured: PageOf[MeasuredCommit]


def verify(
    desk: Desk, issue: IssueName, test: TestName = None, commit: Hash | None = None
) -> JobReport:
    """Starts measuring the ends of a test's range, or a commit of it against its parent. Follow
    it with `job`. What was asked before is not measured again."""
    found = fetch_named_issue(desk, issue)
    return _report(desk, jobs.measure(desk, found, JobKind.VERIFY, test, commit))


def bisect(
    desk: Desk,
    issue: IssueName,
    test: TestName = None,
    into_merges: Annotated[bool, Field(description="Go on inside a merge that is blamed")] = False,
) -> JobReport:
    """Starts searching a test's range for its culprit, which can take hours. Follow it with
    `job`. What was asked before is not measured again."""
    found = fetch_named_issue(desk, issue)
    return _report(desk, jobs.measure(desk, found, JobKind.BISECT, test, into_merges=into_merges))


def profile(
    desk: Desk, issue: IssueName, test: TestName = None, commit: Hash | None = None
) -> JobReport:
    """Starts profiling a commit of the range and its parent: by default the culprit, or else the
    range's ends. Follow it with `job`, then read `job_profile`."""
    found = fetch_named_issue(desk, issue)
    return _report(desk, jobs.measure(desk, found, JobKind.PROFILE, test, commit))


def check_fix(desk: Desk, issue: IssueName, commit: Hash, test: TestName = None) -> JobReport:
    """Starts measuring how much of the regression a fix takes back. The fix is a commit that is
    in the user's clone already. Follow it with `job`, which gives `recovered`."""
    return _report(desk, jobs.measure_fix(desk, fetch_named_issue(desk, issue), commit, test))


def job(
    desk: Desk,
    job: int,
    wait_seconds: Annotated[float, Field(ge=0, le=_LONGEST_WAIT, description="For its end")] = 0,
    offset: Offset = 0,
) -> JobReport:
    """How a job stands or ended, and what it measured at each commit, the oldest first."""
    deadline = time.monotonic() + wait_seconds
    while (found := issue_job(desk, job)).state is JobState.RUNNING and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return _report(desk, found, offset)


def _report(desk: Desk, job: Job, offset: int = 0) -> JobReport:
    def entry(one: Measured) -> MeasuredCommit:
        return MeasuredCommit(
            commit=one.commit.sha,
            runs=len(one.values),
            median=median(one.values) if one.values else None,
            unit=quote(one.unit) if one.unit else None,
            side=one.standing.side,
        )

    request, answer, left = job.request, answer_for_others(desk, job), job.progress.seconds_left
    recovery = answer.recovery if answer else None
    measured = [one for one in measured_commits(desk, job.id) if one.values or one.problem]
    summary = about_job(desk, job, answer.summary if answer else summary_for_others(desk, job))
    return JobReport(
        job=job.id,
        kind=request.kind,
        issue=request.issue,
        test=quote(request.test_id),
        state=job.state,
        status=job.status,
        seconds_left=round(left) if left and job.state is JobState.RUNNING else None,
        good=request.range.baseline,
        bad=request.range.compare,
        summary=quote(summary, _LONGEST_SUMMARY) if job.result else None,
        change=change(answer.effect if answer else None),
        recovered=RecoveredShare(**asdict(recovery.share)) if recovery else None,
        culprits=[
            CulpritEntry(
                commit=one.sha,
                title=quote(one.title),
                level=Level.MEASURED,
                change=change(one.effect),
                share_of_filed_change=one.share and round(one.share, 2),
            )
            for one in (answer.culprits if answer else ())
        ],
        measured=page(measured, offset, entry),
    )


class TimeSpent(BaseModel):
    good_ns: int
    bad_ns: int
    beyond_noise: bool


class ProfiledFunction(BaseModel):
    name: Quoted
    module: Quoted
    own_time: TimeSpent
    changed_by_diff: bool | None


class ProfileReport(BaseModel):
    total: TimeSpent
    caveats: list[Quoted]
    functions: PageOf[ProfiledFunction]


def job_profile(desk: Desk, job: int, offset: Offset = 0) -> ProfileReport:
    """What a finished profile found: each function's own time in both commits, without its
    callees'. The real changes come first."""
    found, made = _profiled(desk, job)

    def entry(function: Function) -> ProfiledFunction:
        return ProfiledFunction(
            name=quote(about_job(desk, found, function.name)),
            module=quote(about_job(desk, found, function.module)),
            own_time=_time(function.time),
            changed_by_diff=None if made.why_unmarked else function.touched,
        )

    return ProfileReport(
        total=_time(made.total),
        caveats=[quote(about_job(desk, found, caveat.problem)) for caveat in made.caveats],
        functions=page(made.functions, offset, entry),
    )


class CallerEntry(BaseModel):
    callers: Quoted
    good_ns: int
    bad_ns: int


def job_callers(
    desk: Desk,
    job: int,
    function: Annotated[str, Field(description="Its name in `job_profile`")],
    offset: Offset = 0,
) -> PageOf[CallerEntry]:
    """Who calls a function of a profile, the outermost caller first. The times are of one run,
    with its callees. Use it where the added time is in code that the diff does not change."""
    found, made = _profiled(desk, job)

    def entry(path: CallPath) -> CallerEntry:
        callers = quote(about_job(desk, found, " > ".join(path.callers)), _LONGEST_SUMMARY)
        return CallerEntry(callers=callers, good_ns=round(path.good), bad_ns=round(path.bad))

    return page(callers_of(desk, found, find_function(made, function)), offset, entry)


def _profiled(desk: Desk, job_id: int) -> tuple[Job, Profile]:
    job = issue_job(desk, job_id)
    if (made := profile_of(desk, job)) is None:
        raise InputError(f"Job {job_id} has no profile. It is a {job.request.kind}: {job.status}.")
    return job, made


def _time(time: Change) -> TimeSpent:
    good, bad = round(time.good.mean), round(time.bad.mean)
    return TimeSpent(good_ns=good, bad_ns=bad, beyond_noise=time.is_real)


def job_disassembly(
    desk: Desk,
    job: int,
    function: Annotated[str, Field(description="A part of its name; for a profile")] = "",
    offset: Offset = 0,
) -> TextPage:
    """Machine code in both commits. Of a disasm job, the JIT's code as a diff. Of a profile, one
    function's instructions with their shares of its samples."""
    found = issue_job(desk, job)
    lines: list[str] = []
    if code := disassembly_of(desk, found):
        for method in (one for one in code.methods if function in one.name):
            lines += (f"=== {method.name}", about_method(method), *method.patch.split("\n"))
    elif made := profile_of(desk, found):
        hot = find_function(made, function)
        for side, listing in (("good", hot.good_code), ("bad", hot.bad_code)):
            lines += [f"=== {hot.name} in the {side} commit"] * bool(listing)
            lines += (f"{one.percent:5.1f}% {one.address} {one.text}" for one in listing)
    if not lines:
        raise InputError(f"Job {job} has no machine code of that. It is {found.status}.")
    return text_page(about_job(desk, found, "\n".join(lines)).split("\n"), offset)
