"""The diff viewer: files of hunks, with keys that step through both."""

from bisect import bisect_right
from collections.abc import Sequence

from rich.text import Text

from perftriage.core.errors import InputError
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.screens.code_view import CodeView
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import FILE, HUNK, CodeRow, file_line


class DiffPage(Page):
    """A subclass composes `_file_bar` and `_view`, and lists the keys of DIFF."""

    _PART = "file"  # what the diff is made of

    def __init__(self) -> None:
        super().__init__()
        self._files: list[int] = []
        self._hunks: list[int] = []
        self._file_number = 0
        self._file_bar = Canvas(self._draw_file, classes="bar")
        self._view = CodeView(self._moved)

    def action_next_hunk(self) -> None:
        self._view.step(self._hunks, True, "hunk")

    def action_previous_hunk(self) -> None:
        self._view.step(self._hunks, False, "hunk")

    def action_next_file(self) -> None:
        self._view.step(self._files, True, self._PART)

    def action_previous_file(self) -> None:
        self._view.step(self._files, False, self._PART)

    def action_choose_file(self) -> None:
        if not self._files:
            raise InputError(f"There are no {self._PART}s to choose from.")
        rows, width = self._view.items, self.size.width - 4
        starts = {rows[index].text: index for index in self._files}
        choices = [
            Choice(path, file_line(rows[at].file, width).plain) for path, at in starts.items()
        ]
        self.shell.open(Pick("Go to", choices, lambda paths: self._view.jump(starts[paths[0]])))

    def _show_diff(self, rows: Sequence[CodeRow], empty: str) -> None:
        self._files = [index for index, row in enumerate(rows) if row.kind == FILE]
        self._hunks = [index for index, row in enumerate(rows) if row.kind == HUNK]
        self._view.show(rows, empty=empty)
        self._moved()

    def _moved(self) -> None:
        if (number := bisect_right(self._files, self._view.cursor)) != self._file_number:
            self._file_number = number
            self._file_bar.redraw()

    def _draw_file(self, width: int, height: int) -> list[Text]:
        if self._view.current is None:
            return []
        place = f"{self._PART} {self._file_number} of {len(self._files)}  "
        return [file_line(self._view.current.file, width, look.QUIET, place)]
