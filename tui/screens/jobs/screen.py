"""The Jobs tab: an issue's jobs, or every job, and the chosen one as it runs."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.answers import comment_of, stage_answer
from perftriage.core.desk.jobs.control import cancel, enter_merges, extend, resume
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.reservations import as_it_counts
from perftriage.core.desk.jobs.status import list_jobs, log_path, log_tail, measured_commits
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.investigation import Ending, Orders
from perftriage.core.model.job import Job, JobState, Measured, Side
from perftriage.tui import look
from perftriage.tui.keys import ALL_JOBS, INVESTIGATING, JOBS
from perftriage.tui.screens.jobs import rows
from perftriage.tui.screens.jobs.dot_plot import DotPlot, Stretch, fold
from perftriage.tui.screens.jobs.follow_ups import experiment, explain
from perftriage.tui.screens.jobs.investigate import InvestigateDialog, ask_to_stop
from perftriage.tui.screens.jobs.products import DisassemblyScreen, ProfileScreen
from perftriage.tui.text.cells import fit, rule
from perftriage.tui.widgets.bases import Page, Pane, title_bar
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import Reader

# A log grows, and a process dies, without a change to the journal.
_WATCH_SECONDS = 1.0
_MOST_JOBS_SHOWN = 4
_SHARE_OF_ALL_JOBS = 0.27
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
    # Reading every job's issue would be slow, and only a culprit shows in a row.
    job = as_it_counts(desk, job)
    jobs = [as_it_counts(desk, one) if one.result and one.result.culprits else one for one in jobs]
    log = log_tail(desk, job.id)[-_LOG_LINES:]
    commits = [] if KINDS[job.request.kind].product else measured_commits(desk, job.id)
    if job.answer and not job.answer.culprits:
        commits = [_unblamed(commit) for commit in commits]
    return _Reading(issue, jobs, job, commits, log)


def _unblamed(commit: Measured) -> Measured:
    is_marked = commit.standing.side is Side.CULPRIT
    return (
        replace(commit, standing=replace(commit.standing, side=Side.BAD)) if is_marked else commit
    )


class JobsPane(Pane):
    KEYS = (JOBS,)

    def __init__(self, share: float = 0.0) -> None:
        """`share` is how much of the screen's height a long list of jobs may take."""
        super().__init__()
        self._share = share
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
        job, shell = self.current(), self.shell
        log = await shell.store(lambda: log_tail(shell.desk, job.id))
        heading = Text(f"{log_path(shell.desk, job.id)} ends:", look.HEADING)
        lines = [*rows.details(job), Text(), heading, *map(Text, log)]
        shell.open(Reader(f"Job {job.id}: {job.request.kind}", lines))

    async def action_profile(self) -> None:
        explain(self.shell, await self._loaded(), ProfileScreen)

    async def action_disasm(self) -> None:
        explain(self.shell, await self._loaded(), DisassemblyScreen)

    async def action_experiment(self) -> None:
        experiment(self.shell, await self._loaded())

    async def action_copy_answer(self) -> None:
        job, shell = await self._loaded(), self.shell
        shell.copy(await shell.store(lambda: comment_of(shell.desk, job.id)))

    async def action_stage_answer(self) -> None:
        job, shell = await self._loaded(), self.shell
        review = shell.keymap.name("review")
        shell.record(lambda: f"{stage_answer(shell.desk, job.id)} {review} reviews.")

    async def _loaded(self) -> Job:
        if self._shown is None:  # the key came before the jobs were read
            await self._load()
        return self.current()

    def action_cancel_job(self) -> None:
        self._change(cancel, "is being cancelled. Any samples are kept")

    def action_resume_job(self) -> None:
        self._change(resume, "is running")

    def action_extend_job(self) -> None:
        self._change(extend, "has a larger budget, and carries on")

    async def action_into_merge(self) -> None:
        if self._shown is None:
            await self._load()
        self._change(enter_merges, "goes on inside the merge")

    def action_every_commit(self) -> None:
        self._unfolded = not self._unfolded
        if self._shown:
            self._show_commits(self._shown.commits, find_culprit=False)

    def current(self) -> Job:
        if self._jobs.current is None:
            raise InputError(self._how_to_start())
        return self._jobs.current

    def _change(self, change: Callable[[Desk, int], Job], outcome: str) -> None:
        job_id, desk = self.current().id, self.shell.desk
        self.shell.record(lambda: f"Job {change(desk, job_id).id} {outcome}.")

    def _pick(self) -> None:
        self._picked = self.current().id if self._jobs.cursor else None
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
            most = max(_MOST_JOBS_SHOWN, int(self.app.size.height * self._share))
            self._jobs.styles.height = min(len(jobs), most) or "1fr"
            self._jobs.show(jobs, empty=self._how_to_start(), at=chosen.id if chosen else None)
        self._summary.display = self._log.display = bool(jobs)
        self._heading.display = self._commits.display = bool(reading.commits)
        if before is None or before.commits != reading.commits:
            self._plot = DotPlot(reading.commits, chosen.request if chosen else None)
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
    KEYS = (ALL_JOBS, INVESTIGATING)

    def __init__(self) -> None:
        super().__init__()
        self._jobs = JobsPane(share=_SHARE_OF_ALL_JOBS)
        self._night = Canvas(self._draw_night, classes="note")

    def compose(self) -> ComposeResult:
        yield from (title_bar("All jobs"), self._night, self._jobs, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._jobs.focus_target)

    def stores_changed(self) -> None:
        self._night.display = self.shell.snapshot.investigation is not None
        self._night.redraw()
        self._jobs.show(None, None)

    def action_open_job_issue(self) -> None:
        if not (key := self._jobs.current().request.issue):
            raise InputError("This job measures a clone, and has no issue.")
        self.shell.open_issue(key, "Actions")

    def action_investigate(self) -> None:
        """Goes on with what the latest one left, or else takes the untriaged queue."""
        status = self.shell.snapshot.investigation
        if status and status.record.ending is not Ending.DONE:
            orders = replace(status.record.orders, max_runs=None, hours=None)
            self.shell.open(InvestigateDialog("what is left", orders))
        else:
            self.shell.open(InvestigateDialog("the untriaged queue", Orders(whole_queue=True)))

    def action_stop_investigation(self) -> None:
        ask_to_stop(self.shell)

    def _draw_night(self, width: int, height: int) -> list[Text]:
        status = self.shell.snapshot.investigation
        return rows.investigation_lines(status, self.shell.keymap, width) if status else []
