"""A benchmark's source, opened at the benchmark."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.errors import PerftriageError
from perftriage.core.model.commit import BenchmarkSource
from perftriage.tui import look
from perftriage.tui.screens.code_view import CodeView
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import source_rows

_LINES_ABOVE = 4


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
