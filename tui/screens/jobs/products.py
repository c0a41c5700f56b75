"""The screens of what a job made: a profile with its assembly, or the difference in JIT code."""

from pathlib import Path
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.answers import comment_of
from perftriage.core.desk.jobs.disassemblies import disassembly_of
from perftriage.core.desk.jobs.profiles import export_stacks, profile_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.errors import InputError
from perftriage.core.model.commit import FileChange, FileDiff
from perftriage.core.model.disassembly import CodeChange, MethodDiff
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Job, JobKind
from perftriage.core.model.profile import Function, Instruction, Profile
from perftriage.core.report.jobs import about_method, subject
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask
from perftriage.tui.keys import ASSEMBLY, DIFF, DISASSEMBLY, PROFILE
from perftriage.tui.screens.code_view import DiffPage
from perftriage.tui.screens.jobs import rows
from perftriage.tui.text import profiles
from perftriage.tui.text.cells import fit, spread, tab_line
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.code_lines import CodeRow, diff_rows
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import Reader

T = TypeVar("T")


class ProductPage(Page, Generic[T]):
    """A job's progress, and then what it made. A subclass composes `_title` and `_summary`."""

    KIND: JobKind
    _NAME: str

    def __init__(self, job_id: int) -> None:
        super().__init__()
        self._job_id = job_id
        self._job: Job | None = None
        self._product: T | None = None
        self._title = Canvas(self._draw_title, classes="bar")
        self._summary = Canvas(self._draw_summary, name=f"{self.KIND}-summary", classes="note")

    def stores_changed(self) -> None:
        self.start(self._load())

    async def copy_answer(self) -> None:
        shell = self.shell
        shell.copy(await shell.store(lambda: comment_of(shell.desk, self._job_id)))

    def _read(self, desk: Desk, job: Job) -> T | None:
        """Called off the event loop."""
        raise NotImplementedError

    def _show(self) -> None:
        raise NotImplementedError

    async def _load(self) -> None:
        def read() -> tuple[Job, T | None]:
            job = job_of(desk, self._job_id)
            return job, self._read(desk, job)

        desk = self.shell.desk
        if (reading := await self.shell.store(read)) != (self._job, self._product):
            self._job, self._product = reading
            self._show()
            self._title.redraw()
            self._summary.redraw()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        if (job := self._job) is None:
            return []
        start = f"{self._NAME} {job.request.range} · job {job.id} on {job.request.host} · "
        name = short_name(subject(job), max(width - len(start), 8))
        return [Text(fit(start + name, width), look.STRONG)]

    def _draw_summary(self, width: int, height: int) -> list[Text]:
        if (job := self._job) and job.result:
            return list(wrap([Text(job.result.summary)], width, self.app.console))
        return rows.summary(job, self.shell.keymap, width)[:2] if job else []


class ProfileScreen(ProductPage[Profile]):
    KEYS = (PROFILE,)
    KIND, _NAME = JobKind.PROFILE, "Profile"
    action_copy_profile = ProductPage.copy_answer
    _read = staticmethod(profile_of)

    def __init__(self, job_id: int) -> None:
        super().__init__(job_id)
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

    def _finished(self) -> tuple[Job, Profile]:
        if self._job is None or self._product is None:
            raise InputError(f"Job {self._job_id} has no profile to show yet.")
        return self._job, self._product

    def _show(self) -> None:
        self._functions.show(self._product.functions if self._product else ())
        self._heading.redraw()
        self._about.redraw()

    def _draw_summary(self, width: int, height: int) -> list[Text]:
        lines = super()._draw_summary(width, height)
        if (profile := self._product) is None:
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
        if self._product is None:
            return []
        total = profiles.total_row(self._product, width)
        return [Text(), profiles.heading(width), total]

    def _draw_function(self, function: Function, width: int) -> Text:
        return profiles.function_row(function, self._finished()[1], width)

    def _draw_about(self, width: int, height: int) -> list[Text]:
        function = self._functions.current
        if self._product is None or function is None:
            return []
        about = [*wrap([profiles.about(function)], width, self.app.console), Text()][:2]
        return [Text("─" * width, look.QUIET), *about, Text(profiles.LEGEND, look.QUIET)]


class AssemblyScreen(Page):
    """A hot function in each commit, with the share of its samples at each instruction."""

    KEYS = (ASSEMBLY,)

    def __init__(self, function: Function, commits: CommitRange) -> None:
        super().__init__()
        self._function = function
        self._titles = (f"good {commits.baseline[:7]}", f"bad {commits.compare[:7]}")
        self._is_bad = bool(function.bad_code)
        self._title = Canvas(self._draw_title, classes="bar")
        self._code = LineList[Instruction](
            lambda instruction, _: profiles.instruction_row(instruction),
            identify=lambda instruction: instruction.address,
        )

    def compose(self) -> ComposeResult:
        yield from (self._title, self._code, self.footer)

    def on_mount(self) -> None:
        self._show()
        self.set_focus(self._code)

    def action_other_commit(self) -> None:
        self._is_bad = not self._is_bad
        self._show()

    def action_next_hottest(self) -> None:
        code = self._code.items
        sampled = (at for at, instruction in enumerate(code) if instruction.percent)
        if order := sorted(sampled, key=lambda at: -code[at].percent):
            cursor = self._code.cursor
            after = order.index(cursor) + 1 if cursor in order else 0
            self._code.move_to(order[after % len(order)])

    def action_copy_assembly(self) -> None:
        lines = map(profiles.instruction_row, self._code.items)
        self.shell.copy("\n".join(line.plain for line in lines))

    def _show(self) -> None:
        code = self._function.bad_code if self._is_bad else self._function.good_code
        hottest = max(code, key=lambda instruction: instruction.percent, default=None)
        empty = "It had no samples in this commit."
        self._code.show(code, empty=empty, at=hottest.address if hottest else None)
        self._title.redraw()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        name = Text.assemble((self._function.name, look.STRONG))
        return [spread(name, tab_line(self._titles, self._is_bad), width)]


class DisassemblyScreen(ProductPage[list[CodeRow]], DiffPage):
    KEYS = (DIFF, DISASSEMBLY)
    KIND, _NAME, _PART = JobKind.DISASM, "JIT code", "method"
    action_copy_disassembly = ProductPage.copy_answer

    def compose(self) -> ComposeResult:
        yield from (self._title, self._summary, self._file_bar, self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)

    def _read(self, desk: Desk, job: Job) -> list[CodeRow]:
        disassembly = disassembly_of(desk, job)
        return diff_rows(list(map(_as_file_diff, disassembly.methods if disassembly else ())))

    def _show(self) -> None:
        self._show_diff(self._product or (), empty="")


def _as_file_diff(method: MethodDiff) -> FileDiff:
    """The method as a file, which the diff viewer can show."""
    signs = [line[:1] for line in method.patch.split("\n")]
    status = "same code" if method.change is CodeChange.SAME else "modified"
    change = FileChange(method.name, signs.count("+"), signs.count("-"), status)
    return FileDiff(change, f"\\ {about_method(method)}\n{method.patch}")
