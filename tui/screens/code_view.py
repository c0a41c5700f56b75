"""Code of any length, with search and jumps, and its two pages: a diff, and a source file."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.commit import BenchmarkSource
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick
from perftriage.tui.keys import CODE, MOVING
from perftriage.tui.shell import shell_of
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import (
    FILE,
    GUTTER,
    HUNK,
    CodeRow,
    draw_row,
    file_line,
    source_rows,
)
from perftriage.tui.widgets.line_list import LineList

_PAN = 20
_LINES_ABOVE = 4


class CodeView(LineList[CodeRow]):
    KEYS = (MOVING, CODE)
    RESTING_SIGN = " "

    def __init__(self, moved: Callable[[], None] = lambda: None) -> None:
        super().__init__(self._draw_row, identify=id, moved=moved)
        self._pan = 0
        self._sought = ""
        self._matches: list[int] = []

    def jump(self, index: int, margin: int = 0) -> None:
        """Put the row at the top, where what follows it can be read."""
        self._scroll_to_line(index - margin)
        self.move_to(index)

    def step(self, stops: Sequence[int], forward: bool, name: str) -> None:
        at = bisect_right(stops, self.cursor) if forward else bisect_left(stops, self.cursor) - 1
        if not 0 <= at < len(stops):
            raise InputError(f"There is no {'later' if forward else 'earlier'} {name}.")
        self.jump(stops[at])

    def action_search_code(self) -> None:
        shell_of(self).open(Ask("Search for", self._search, placeholder=self._sought))

    def action_next_match(self) -> None:
        self._show_match(bisect_right(self._matches, self.cursor))

    def action_previous_match(self) -> None:
        self._show_match(bisect_left(self._matches, self.cursor) - 1)

    def action_pan_left(self) -> None:
        self._pan_to(self._pan - _PAN)

    def action_pan_right(self) -> None:
        longest = max((len(row.text) for row in self.visible_items), default=0)
        if longest > self._pan + self._room:
            self._pan_to(self._pan + _PAN)

    @property
    def _room(self) -> int:
        return self.item_width - GUTTER

    def _pan_to(self, column: int) -> None:
        if (column := max(column, 0)) != self._pan:
            self._pan = column
            self.redraw()

    def _search(self, text: str) -> None:
        sought = self._sought = text.lower() or self._sought
        rows = enumerate(self.items if sought else ())
        self._matches = [index for index, row in rows if sought in row.text.lower()]
        self.redraw()
        self._show_match(bisect_left(self._matches, self.cursor))

    def _show_match(self, number: int) -> None:
        shell = shell_of(self)
        if not self._sought:
            raise InputError(f"Search first, with {shell.keymap.name('search_code')}.")
        if not self._matches:
            raise InputError(f"No line holds {self._sought!r}.")
        number %= len(self._matches)
        self.move_to(self._matches[number])
        end = self.items[self.cursor].text.lower().find(self._sought) + len(self._sought)
        self._pan_to(0 if end < self._room else end - self._room + _PAN)
        keys = f"{shell.keymap.name('next_match')} and {shell.keymap.name('previous_match')}"
        shell.say(f"Match {number + 1} of {len(self._matches)}. {keys} move between them.")

    def _draw_row(self, row: CodeRow, width: int) -> Text:
        return draw_row(row, width, self._pan, self._sought)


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


class SourceScreen(Page):
    def __init__(self, find: Callable[[], BenchmarkSource]) -> None:
        super().__init__()
        self._find = find
        self._path = "The benchmark's source"
        self._bar = Canvas(lambda width, height: [Text(self._path, look.STRONG)], classes="bar")
        self._view = CodeView()

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)
        self._view.show((), empty="Looking for it…")
        self.start(self._load())

    async def _load(self) -> None:
        try:
            source = await self.shell.network(self._find)
        except PerftriageError as error:
            self._view.show((), empty=str(error))
            return
        self._path = source.path
        self._bar.redraw()
        self._view.show(source_rows(source))
        self.call_after_refresh(self._view.jump, source.first_line - 1, _LINES_ABOVE)
