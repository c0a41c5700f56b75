"""A commit's diff on the whole screen, the files that match the test first."""

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import PerftriageError
from perftriage.core.model.commit import RankedCommit
from perftriage.tui import look
from perftriage.tui.keys.commits import COMMIT, DIFF
from perftriage.tui.screens.diff_page import DiffPage
from perftriage.tui.screens.issue.commit_actions import CommitActions, Subject
from perftriage.tui.text.cells import fit
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import CodeRow, diff_rows


def read_diff(desk: Desk, candidate: RankedCommit) -> list[CodeRow]:
    diffs = CommitSource.of_code(desk).diff(candidate.commit)
    return diff_rows(sorted(diffs, key=lambda diff: candidate.file_order(diff.change)))


class DiffScreen(DiffPage, CommitActions):
    KEYS = (DIFF, COMMIT)

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject

    def subject(self) -> Subject:
        return self._subject

    def compose(self) -> ComposeResult:
        yield from (Canvas(self._draw_title, classes="bar"), self._file_bar)
        yield from (self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)
        self._view.show((), empty="Reading the diff…")
        self.start(self._load())

    async def _load(self) -> None:
        desk = self.shell.desk
        try:
            rows = await self.shell.network(lambda: read_diff(desk, self._subject.candidate))
        except PerftriageError as error:
            self._view.show((), empty=str(error))
            return
        self._show_diff(rows, empty="This commit changes no files.")

    def _draw_title(self, width: int, height: int) -> list[Text]:
        commit = self._subject.candidate.commit
        title = fit(commit.title, width - 8)
        return [Text.assemble((commit.sha[:7], look.ACCENT), " ", (title, look.STRONG))]
