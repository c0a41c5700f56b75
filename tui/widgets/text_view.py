"""Text that scrolls, and a page of it."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from perftriage.tui.keys import MOVING, READING, KeyGroup
from perftriage.tui.widgets.bases import Page, title_bar
from perftriage.tui.widgets.canvas import to_strip, wrap


class TextView(ScrollView, can_focus=True, inherit_bindings=False):
    KEYS: tuple[KeyGroup, ...] = (MOVING,)

    def __init__(self, lines: Sequence[Text] = (), *, name: str | None = None) -> None:
        super().__init__(id=name)
        self._source = lines
        self._lines: list[Text] = []
        self._wrapped_to = 0
        self._revealed = ""  # until the next scroll

    def show(self, lines: Sequence[Text], *, keep_place: bool = False) -> None:
        if lines == self._source:
            return
        self._source = lines
        self._rewrap()
        if not keep_place:
            self.action_top()

    def reveal(self, text: str) -> None:
        """Scrolls to the first line that holds the text, and stays there through new layouts."""
        found = (at for at, line in enumerate(self._lines) if text in line.plain)
        self._scroll_by(next(found, 0) - self.scroll_offset.y)
        self._revealed = text

    def on_resize(self) -> None:
        if self._text_width != self._wrapped_to:
            self._rewrap()
        if self._revealed:
            self.reveal(self._revealed)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        line = self._lines[index] if index < len(self._lines) else Text()
        return to_strip(line, self.size.width, self.app.console, self.rich_style)

    def action_down(self) -> None:
        self._scroll_by(3)

    def action_up(self) -> None:
        self._scroll_by(-3)

    def action_top(self) -> None:
        self._scroll_by(-self.scroll_offset.y)

    def action_bottom(self) -> None:
        self._scroll_by(len(self._lines))

    def action_half_page_down(self) -> None:
        self._scroll_by(max(self.size.height // 2, 1))

    def action_half_page_up(self) -> None:
        self._scroll_by(-max(self.size.height // 2, 1))

    @property
    def _text_width(self) -> int:
        return max(self.size.width - 2, 0)  # room for the scrollbar, shown or not

    def _rewrap(self) -> None:
        width = self._wrapped_to = self._text_width
        self._lines = list(wrap(self._source, width, self.app.console)) if width else []
        self.virtual_size = Size(width, len(self._lines))
        self.refresh()

    def _scroll_by(self, lines: int) -> None:
        self._revealed = ""
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True, force=True)


class Reader(Page):
    KEYS = (READING,)

    def __init__(self, title: str, lines: Sequence[Text]) -> None:
        super().__init__()
        self._title, self._text = title, lines
        self._view = TextView(lines)

    def compose(self) -> ComposeResult:
        yield title_bar(self._title)
        yield self._view
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self._view)

    def action_copy_text(self) -> None:
        self.shell.copy("\n".join(line.plain for line in self._text))
