"""The Jobs tab: an issue's jobs, or every job, and the chosen one as it runs."""

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.control import cancel, extend, resume
from perftriage.core.desk.jobs.status import list_jobs, log_path, log_tail, measured_commits
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.job import Job, JobKind, JobState, Measured, Side
from perftriage.tui import look
from perftriage.tui.dialogs.reader import Reader
from perftriage.tui.keys.jobs import JOBS
from perftriage.tui.screens.jobs import rows
from perftriage.tui.screens.jobs.dot_plot import DotPlot, Stretch, fold
from perftriage.tui.screens.jobs.profile import explain
from perftriage.tui.text.cells import fit, rule
from perftriage.tui.widgets.bases import Page, Pane, title_bar
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.strips import wrap

# A log grows, and a process dies, without a change to the journal.
_WATCH_SECONDS = 1.0
_MOST_JOBS_SHOWN = 4
_LOG_LINES = 40


class _Reading(NamedTuple):
    issue: str | None
    jobs: list[Job]
    chosen: Job | None
    commits: list[Measured]
    log: list[str]


def _read(desk: Desk, issue: str | None, job_id: int | None) -> _Reading:
    jobs = list_jobs(desk, issue)
    if not jobs:
        return _Reading(issue, [], None, [], [])
    job = next((job for job in jobs if job.id == job_id), jobs[0])
    log = log_tail(desk, job.id)[-_LOG_LINES:]
    commits = [] if job.request.kind is JobKind.PROFILE else measured_commits(desk, job.id)
    return _Reading(issue, jobs, job, commits, log)


class JobsPane(Pane):
    KEYS = (JOBS,)

    def __init__(self) -> None:
        super().__init__()
        self._issue: str | None = None
        self._shown: _Reading | None = None
        self._picked: int | None = None  # None follows the newest job
        self._unfolded = False
        self._plot = DotPlot()
        self._jobs = LineList[Job](
            lambda job, width: rows.job_row(job, width, with_issue=self._issue is None),
            identify=lambda job: job.id,
            moved=self._pick,
            name="job-list",
        )
        self._summary = Canvas(self._draw_summary, name="job-summary", classes="note")
        self._heading = Canvas(lambda width, _: [self._plot.heading(width)], classes="bar")
        self._commits = LineList[Stretch](
            lambda stretch, width: self._plot.line(stretch, width),
            identify=lambda stretch: stretch[0].commit.sha,
            name="job-commits",
        )
        self._log = Canvas(self._draw_log, name="job-log")

    @property
    def focus_target(self) -> Widget:
        return self._jobs

    def compose(self) -> ComposeResult:
        yield from (self._jobs, self._summary, self._heading, self._commits, self._log)

    def on_mount(self) -> None:
        self._watch = self.set_interval(_WATCH_SECONDS, self._look_again, pause=True)

    def show(self, assessment: Assessment | None, test_id: str | None = None) -> None:
        """Without an assessment, every job."""
        issue = assessment.key if assessment else None
        if issue != self._issue:
            self._issue, self._picked = issue, None
        self.start(self._load())

    async def action_job_log(self) -> None:
        job, shell = self._current(), self.shell
        log = await shell.store(lambda: log_tail(shell.desk, job.id))
        heading = Text(f"{log_path(shell.desk, job.id)} ends:", look.HEADING)
        lines = [*rows.details(job), Text(), heading, *map(Text, log)]
        shell.open(Reader(f"Job {job.id}: {job.request.kind}", lines))

    async def action_profile(self) -> None:
        if self._shown is None:  # the key came before the jobs were read
            await self._load()
        await explain(self.shell, self._current())

    def action_cancel_job(self) -> None:
        self._change(cancel, "is being cancelled. Its samples are kept")

    def action_resume_job(self) -> None:
        self._change(resume, "is running")

    def action_extend_job(self) -> None:
        self._change(extend, "has a larger budget, and carries on")

    def action_every_commit(self) -> None:
        self._unfolded = not self._unfolded
        if self._shown:
            self._show_commits(self._shown.commits, find_culprit=False)

    def _current(self) -> Job:
        if self._jobs.current is None:
            raise InputError(self._how_to_start())
        return self._jobs.current

    def _change(self, change: Callable[[Desk, int], Job], outcome: str) -> None:
        job_id, desk = self._current().id, self.shell.desk
        self.shell.record(lambda: f"Job {change(desk, job_id).id} {outcome}.")

    def _pick(self) -> None:
        self._picked = self._current().id if self._jobs.cursor else None
        self.start(self._load())

    def _look_again(self) -> None:
        if self.is_on_screen and self.screen.is_current:
            self.start(self._load())

    async def _load(self) -> None:
        desk, issue, picked = self.shell.desk, self._issue, self._picked
        reading = await self.shell.store(lambda: _read(desk, issue, picked))
        if (issue, picked) == (self._issue, self._picked) and reading != self._shown:
            self._show(reading)

    def _show(self, reading: _Reading) -> None:
        before, self._shown = self._shown, reading
        jobs, chosen = reading.jobs, reading.chosen
        if before is None or before.jobs != jobs:
            self._jobs.styles.height = min(len(jobs), _MOST_JOBS_SHOWN) or "1fr"
            self._jobs.show(jobs, empty=self._how_to_start(), at=chosen.id if chosen else None)
        self._summary.display = self._log.display = bool(jobs)
        self._heading.display = self._commits.display = bool(reading.commits)
        if before is None or before.commits != reading.commits:
            self._plot = DotPlot(reading.commits)
            self._show_commits(reading.commits, find_culprit=not self._commits.has_focus)
        for canvas in (self._summary, self._heading, self._log):
            canvas.redraw()
        if any(job.state is JobState.RUNNING for job in jobs):
            self._watch.resume()
        else:
            self._watch.pause()

    def _show_commits(self, commits: list[Measured], *, find_culprit: bool) -> None:
        stretches = [(commit,) for commit in commits] if self._unfolded else fold(commits)
        likeliest = max(stretches, key=_suspicion, default=None) if find_culprit else None
        self._commits.show(stretches, at=likeliest[0].commit.sha if likeliest else None)

    def _how_to_start(self) -> str:
        name = self.shell.keymap.name
        where = "" if self._issue else "On an issue, "
        return f"No jobs yet. {where}{name('verify')} verifies and {name('bisect')} bisects."

    def _draw_summary(self, width: int, height: int) -> list[Text]:
        if self._shown is None or (job := self._shown.chosen) is None:
            return []
        lines = rows.summary(job, self.shell.keymap, width)
        title = rule(f"Job {job.id} · {job.request.range}", width)
        return [title, *wrap(lines, width, self.app.console)]

    def _draw_log(self, width: int, height: int) -> list[Text]:
        log = self._shown.log[-max(height - 1, 1) :] if self._shown else []
        return [rule("Log", width), *(Text(fit(line, width), look.QUIET) for line in log)]


def _suspicion(stretch: Stretch) -> tuple[bool, float]:
    odds = sum(commit.standing.probability or 0.0 for commit in stretch)
    return stretch[0].standing.side is Side.CULPRIT, odds


class AllJobsScreen(Page):
    def __init__(self) -> None:
        super().__init__()
        self._jobs = JobsPane()

    def compose(self) -> ComposeResult:
        yield from (title_bar("All jobs"), self._jobs, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._jobs.focus_target)

    def stores_changed(self) -> None:
        self._jobs.show(None, None)
