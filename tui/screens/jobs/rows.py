"""The lines that describe a job."""

from rich.text import Text

from perftriage.core.clock import format_duration, format_time
from perftriage.core.desk.investigation.status import InvestigationStatus
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.model.investigation import IssueState
from perftriage.core.model.job import Job, JobState, Outcome, spell
from perftriage.core.report.jobs import subject
from perftriage.core.text import counted, one_line
from perftriage.tui import look
from perftriage.tui.keymap import Keymap
from perftriage.tui.text import investigation, jobs
from perftriage.tui.text.cells import fit, rule, spread
from perftriage.tui.text.names import short_name

_LOOKS = {
    JobState.RUNNING: ("▸", look.ACCENT),
    JobState.INTERRUPTED: ("!", look.CAUTION),
    Outcome.CULPRIT: ("▲", look.BAD),
    Outcome.CONFIRMED: ("▲", look.BAD),
    Outcome.NARROWED: ("?", look.CAUTION),
    Outcome.INCONCLUSIVE: ("?", look.CAUTION),
    Outcome.NOT_REPRODUCED: ("~", look.GOOD),
    Outcome.MEASURED: ("=", look.ACCENT),
    Outcome.FAILED: ("✗", look.CAUTION),
    Outcome.UNSUPPORTED: ("✗", look.CAUTION),
    Outcome.CANCELLED: ("-", look.QUIET),
}
_STATUS_WIDTH = 17
_BAR_WIDTH = 20
_VARIABLES_WIDTH = 24
_REMOTE_SHOWN = 2


def job_row(job: Job, width: int, with_issue: bool) -> Text:
    sign, style = _LOOKS[job.result.outcome if job.result else job.state]
    portion = f" {job.progress.fraction:.0%}" if job.state is JobState.RUNNING else ""
    issue = jobs.issue_label(job)
    line = Text.assemble(
        f"{job.id:>3} ",
        (fit(f"{sign} {jobs.status(job)}{portion}", _STATUS_WIDTH), style),
        fit(job.request.kind, 8),
        fit(issue, max(len(issue) + 1, 8)) if with_issue else "",
    )
    host = Text(job.request.host[:20], look.QUIET)
    if variables := job.request.env + job.request.bad_env:
        line.append(f"{fit(spell(variables), _VARIABLES_WIDTH).rstrip()} ", look.ACCENT)
    line.append(short_name(subject(job), max(width - line.cell_len - len(host) - 1, 8)))
    return spread(line, host, width)


def summary(job: Job, keymap: Keymap, width: int) -> list[Text]:
    lines = _progress(job, width) if job.result is None else [Text(job.result.summary)]
    if job.result and job.result.range:
        lines.append(Text(f"The change lies in {job.result.range}."))
    for culprit in job.result.culprits if job.result else ():
        lines.append(Text(fit(f"▲ {jobs.culprit_line(culprit)}", width), look.BAD))
    if job.answer and (product := KINDS[job.request.kind].product):
        lines.append(_offer(keymap, job.request.kind, f"opens the {product.noun}."))
    if job.result and job.result.recovery:
        lines.append(_offer(keymap, "stage_answer", "stages the answer as a comment."))
    if job.resumable:
        lines.append(_offer(keymap, "resume_job", "resumes it without measuring again."))
    elif job.result and job.result.out_of_budget:
        lines.append(_offer(keymap, "extend_job", "extends its budget and carries on."))
    elif job.can_enter_merge:
        lines.append(_offer(keymap, "into_merge", "goes on inside the merge."))
    return lines + _remote(job)[-_REMOTE_SHOWN:]


def investigation_lines(status: InvestigationStatus, keymap: Keymap, width: int) -> list[Text]:
    """The night as a whole."""
    record, is_running = status.record, status.state is JobState.RUNNING
    times = f"from {format_time(record.started_at)}"
    times += f" to {format_time(record.ended_at)[-5:]} UTC" if record.ended_at else " UTC"
    found = {one.sha for job in status.jobs if job.result for one in job.result.culprits}
    failed = sum(job.result.outcome is Outcome.FAILED for job in status.jobs if job.result)
    done = record.count(IssueState.MEASURED, IssueState.UNSETTLED)
    left = record.count(IssueState.QUEUED, IssueState.RUNNING)
    counts = {
        "undecided": record.count(IssueState.UNSETTLED),
        "with no host": record.count(IssueState.NO_HOST),
        "queued" if is_running else "left": left,
    }
    tally = [
        counted(len(status.jobs), "job") + (f" ({failed:,} failed)" if failed else ""),
        counted(len(found), "culprit"),
        *(f"{count:,} {state}" for state, count in counts.items() if count),
    ]
    offer = Text()
    if is_running:
        offer = _offer(keymap, "stop_investigation", "stops it")
    elif left:
        offer = _offer(keymap, "investigate", "goes on")
    return [
        spread(Text(investigation.headline(status), look.HEADING), Text(times, look.QUIET), width),
        _bar(
            status.fraction if is_running else done / max(done + left, 1),
            investigation.progress(status),
        ),
        spread(Text(" · ".join(tally)), offer, width),
        *(Text(fit(one_line(problem), width), look.CAUTION) for problem in record.problems[-2:]),
        rule("Jobs", width),
    ]


def details(job: Job) -> list[Text]:
    request, budget = job.request, job.budget
    allowed = f"{budget.builds} builds, {budget.runs} runs, {format_duration(budget.seconds)}"
    facts = {
        "Test": request.test_id or request.test,
        "Commits": str(request.range),
        "Fix": f"{request.fix.name}, from {request.fix.range.baseline[:7]}" if request.fix else "",
        "Recipe": request.recipe,
        "Build": request.commands.build,
        "Run": request.commands.run,
        "Env": spell(request.env),
        "Bad env": spell(request.bad_env),
        "Machine": request.host,
        "Started": f"{format_time(job.created_at)} UTC",
        "Spent": f"{jobs.spent(job)}, of {allowed}",
        "Result": job.result.summary if job.result else "",
    }
    lines = [Text.assemble((f"{name:9}", look.QUIET), text) for name, text in facts.items() if text]
    return lines + _remote(job)


def _progress(job: Job, width: int) -> list[Text]:
    figures = " · ".join(filter(None, (jobs.spent(job), jobs.time_left(job))))
    return [_bar(job.progress.fraction, figures), Text(fit(jobs.activity(job), width))]


def _bar(fraction: float, figures: str) -> Text:
    filled = round(fraction * _BAR_WIDTH)
    return Text.assemble(
        ("█" * filled, look.ACCENT), ("░" * (_BAR_WIDTH - filled), look.QUIET), f" {figures}"
    )


def _offer(keymap: Keymap, action: str, what: str) -> Text:
    return Text.assemble((keymap.name(action), look.KEY), f" {what}")


def _remote(job: Job) -> list[Text]:
    return [Text(str(remote), look.QUIET) for remote in job.progress.remote]
