"""A page of text."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult

from perftriage.tui.keys.common import READING
from perftriage.tui.widgets.bases import Page, title_bar
from perftriage.tui.widgets.text_view import TextView


class Reader(Page):
    KEYS = (READING,)

    def __init__(self, title: str, lines: Sequence[Text], source: str = "") -> None:
        """`source` is what gets copied, if that is not the lines."""
        super().__init__()
        self._title, self._text, self._source = title, lines, source
        self._view = TextView(lines)

    def compose(self) -> ComposeResult:
        yield title_bar(self._title)
        yield self._view
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self._view)

    def action_copy_text(self) -> None:
        self.shell.copy(self._source or "\n".join(line.plain for line in self._text))
