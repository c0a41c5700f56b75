"""A disasm job: its progress, and then the difference in the JIT's code."""

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.disassemblies import disassembly_of
from perftriage.core.desk.jobs.explanations import explanation_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.model.job import Job
from perftriage.tui import look
from perftriage.tui.keys import DIFF, DISASSEMBLY
from perftriage.tui.screens.code_view import DiffPage
from perftriage.tui.screens.jobs import rows
from perftriage.tui.text.disassemblies import as_file_diff
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.code_lines import CodeRow, diff_rows


def _read(desk: Desk, job_id: int) -> tuple[Job, list[CodeRow]]:
    job = job_of(desk, job_id)
    disassembly = disassembly_of(desk, job)
    return job, diff_rows(list(map(as_file_diff, disassembly.methods if disassembly else ())))


class DisassemblyScreen(DiffPage):
    KEYS = (DIFF, DISASSEMBLY)
    _PART = "method"

    def __init__(self, job_id: int) -> None:
        super().__init__()
        self._job_id = job_id
        self._job: Job | None = None
        self._title = Canvas(self._draw_title, classes="bar")
        self._summary = Canvas(self._draw_summary, name="disassembly-summary", classes="note")

    def compose(self) -> ComposeResult:
        yield from (self._title, self._summary, self._file_bar, self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)

    def stores_changed(self) -> None:
        self.start(self._load())

    async def action_copy_disassembly(self) -> None:
        shell = self.shell
        shell.copy(await shell.store(lambda: explanation_of(shell.desk, self._job_id)))

    async def _load(self) -> None:
        desk = self.shell.desk
        job, code = await self.shell.store(lambda: _read(desk, self._job_id))
        if job != self._job:
            self._job = job
            self._show_diff(code, empty="")
            self._title.redraw()
            self._summary.redraw()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        return [Text(rows.title("JIT code", self._job, width), look.STRONG)] if self._job else []

    def _draw_summary(self, width: int, height: int) -> list[Text]:
        if (job := self._job) is None:
            return []
        if job.result is None:
            return rows.summary(job, self.shell.keymap, width)[:2]
        return list(wrap([Text(job.result.summary)], width, self.app.console))
