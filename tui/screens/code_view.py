"""Rows of code of any length, with search and jumps."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from rich.text import Text

from perftriage.core.errors import InputError
from perftriage.tui.dialogs.prompts import Ask
from perftriage.tui.keys.commits import CODE
from perftriage.tui.keys.common import MOVING
from perftriage.tui.shell import shell_of
from perftriage.tui.widgets.code_lines import GUTTER, CodeRow, draw_row
from perftriage.tui.widgets.line_list import LineList

_PAN = 20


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
