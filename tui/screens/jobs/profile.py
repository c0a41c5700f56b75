"""A profile job: its progress, and then the functions whose time changed."""

from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.explanations import explanation_of
from perftriage.core.desk.jobs.profiles import export_stacks, profile_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job
from perftriage.core.model.profile import Function, Profile
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask
from perftriage.tui.keys import PROFILE
from perftriage.tui.screens.jobs import rows
from perftriage.tui.screens.jobs.assembly import AssemblyScreen
from perftriage.tui.text import profiles
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import Reader


def _read(desk: Desk, job_id: int) -> tuple[Job, Profile | None]:
    job = job_of(desk, job_id)
    return job, profile_of(desk, job)


class ProfileScreen(Page):
    KEYS = (PROFILE,)

    def __init__(self, job_id: int) -> None:
        super().__init__()
        self._job_id = job_id
        self._job: Job | None = None
        self._profile: Profile | None = None
        self._title = Canvas(self._draw_title, classes="bar")
        self._summary = Canvas(self._draw_summary, name="profile-summary", classes="note")
        self._heading = Canvas(self._draw_heading, classes="note")
        self._about = Canvas(self._draw_about, name="profile-about")
        self._functions = LineList[Function](
            self._draw_function, identify=lambda f: (f.name, f.module), moved=self._about.redraw
        )

    def compose(self) -> ComposeResult:
        yield from (self._title, self._summary, self._heading, self._functions, self._about)
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self._functions)

    def stores_changed(self) -> None:
        self.start(self._load())

    def action_assembly(self) -> None:
        job, profile = self._finished()
        function = profile.functions[self._functions.cursor]
        if function.why_no_code:
            raise InputError(profiles.why_no_code(function))
        self.shell.open(AssemblyScreen(function, job.request.range))

    def action_export_stacks(self) -> None:
        (job, _), shell = self._finished(), self.shell

        def export(folder: str) -> str:
            good, bad = export_stacks(shell.desk, job, Path(folder).expanduser().absolute())
            return f"Wrote {good} and {bad.name}, which flame graph viewers open."

        question = "Export the collapsed stacks to which folder?"
        shell.open(Ask(question, lambda f: shell.record(lambda: export(f)), placeholder="this one"))

    def action_profile_notes(self) -> None:
        profile, width = self._finished()[1], self.size.width - 3
        lines = [
            *profiles.warnings(profile, remedies=True),
            *profiles.notes(profile),
            Text(),
            profiles.heading(width),
            profiles.total_row(profile, width),
            *(profiles.counter_rows(profile, width) or [Text(profiles.why_no_counters(profile))]),
            Text(),
            Text(profiles.LEGEND, look.QUIET),
        ]
        self.shell.open(Reader(f"Job {self._job_id}: about this profile", lines))

    async def action_copy_profile(self) -> None:
        shell = self.shell
        shell.copy(await shell.store(lambda: explanation_of(shell.desk, self._job_id)))

    def _finished(self) -> tuple[Job, Profile]:
        if self._job is None or self._profile is None:
            raise InputError(f"Job {self._job_id} has no profile to show yet.")
        return self._job, self._profile

    async def _load(self) -> None:
        desk = self.shell.desk
        reading = await self.shell.store(lambda: _read(desk, self._job_id))
        if reading == (self._job, self._profile):
            return
        self._job, self._profile = reading
        self._functions.show(self._profile.functions if self._profile else ())
        for canvas in (self._title, self._summary, self._heading, self._about):
            canvas.redraw()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        return [Text(rows.title("Profile", self._job, width), look.STRONG)] if self._job else []

    def _draw_summary(self, width: int, height: int) -> list[Text]:
        job, profile = self._job, self._profile
        if job is None:
            return []
        if job.result is None:
            return rows.summary(job, self.shell.keymap, width)[:2]
        lines = list(wrap([Text(job.result.summary)], width, self.app.console))
        if profile is None:
            return lines
        for line in (
            *profiles.warnings(profile, remedies=False),
            *([Text(profiles.basis(profile))] if profile.equal_work else []),
            profiles.counters_line(profile),
        ):
            line.truncate(width, overflow="ellipsis")
            lines.append(line)
        return lines

    def _draw_heading(self, width: int, height: int) -> list[Text]:
        if self._profile is None:
            return []
        total = profiles.total_row(self._profile, width)
        return [Text(), profiles.heading(width), total]

    def _draw_function(self, function: Function, width: int) -> Text:
        return profiles.function_row(function, self._finished()[1], width)

    def _draw_about(self, width: int, height: int) -> list[Text]:
        function = self._functions.current
        if self._profile is None or function is None:
            return []
        about = [*wrap([profiles.about(function)], width, self.app.console), Text()][:2]
        return [Text("─" * width, look.QUIET), *about, Text(profiles.LEGEND, look.QUIET)]
