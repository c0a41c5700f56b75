"""A commit's diff on the whole screen, the files that match the test first."""

from bisect import bisect_right

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.commit import RankedCommit
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.keys.commits import COMMIT, DIFF
from perftriage.tui.screens.code_view import CodeView
from perftriage.tui.screens.issue.commit_actions import CommitActions, Subject
from perftriage.tui.text.cells import fit
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import FILE, HUNK, CodeRow, diff_rows, file_line


def _read(desk: Desk, candidate: RankedCommit) -> list[CodeRow]:
    diffs = CommitSource.of_code(desk).diff(candidate.commit)
    return diff_rows(sorted(diffs, key=lambda diff: candidate.file_order(diff.change)))


class DiffScreen(Page, CommitActions):
    KEYS = (DIFF, COMMIT)

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject
        self._files: list[int] = []
        self._hunks: list[int] = []
        self._file_number = 0
        self._file_bar = Canvas(self._draw_file, classes="bar")
        self._view = CodeView(self._moved)

    def subject(self) -> Subject:
        return self._subject

    def compose(self) -> ComposeResult:
        yield from (Canvas(self._draw_title, classes="bar"), self._file_bar)
        yield from (self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)
        self._view.show((), empty="Reading the diff…")
        self.start(self._load())

    def action_next_hunk(self) -> None:
        self._view.step(self._hunks, True, "hunk")

    def action_previous_hunk(self) -> None:
        self._view.step(self._hunks, False, "hunk")

    def action_next_file(self) -> None:
        self._view.step(self._files, True, "file")

    def action_previous_file(self) -> None:
        self._view.step(self._files, False, "file")

    def action_choose_file(self) -> None:
        if not self._files:
            raise InputError("There are no files to choose from.")
        rows, width = self._view.items, self.size.width - 4
        starts = {rows[index].text: index for index in self._files}
        choices = [
            Choice(path, file_line(rows[at].file, width).plain) for path, at in starts.items()
        ]
        self.shell.open(Pick("Go to", choices, lambda paths: self._view.jump(starts[paths[0]])))

    async def _load(self) -> None:
        desk = self.shell.desk
        try:
            rows = await self.shell.network(lambda: _read(desk, self._subject.candidate))
        except PerftriageError as error:
            self._view.show((), empty=str(error))
            return
        self._files = [index for index, row in enumerate(rows) if row.kind == FILE]
        self._hunks = [index for index, row in enumerate(rows) if row.kind == HUNK]
        self._view.show(rows, empty="This commit changes no files.")
        self._moved()

    def _moved(self) -> None:
        if (number := bisect_right(self._files, self._view.cursor)) != self._file_number:
            self._file_number = number
            self._file_bar.redraw()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        commit = self._subject.candidate.commit
        title = fit(commit.title, width - 8)
        return [Text.assemble((commit.sha[:7], look.ACCENT), " ", (title, look.STRONG))]

    def _draw_file(self, width: int, height: int) -> list[Text]:
        if self._view.current is None:
            return []
        place = f"file {self._file_number} of {len(self._files)}  "
        return [file_line(self._view.current.file, width, look.QUIET, place)]
