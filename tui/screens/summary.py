"""The rotation's summary. Its first screen is the overview, and the details follow."""

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.clock import DAY
from perftriage.core.desk.summary.markdown import short_summary
from perftriage.core.desk.summary.notes import add_note, drop_note
from perftriage.core.desk.summary.overview import OverviewPart, overview
from perftriage.core.text import one_line
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask, required_text
from perftriage.tui.keys import READING, SUMMARY
from perftriage.tui.shell import Shell
from perftriage.tui.widgets.bases import Page, title_bar
from perftriage.tui.widgets.text_view import TextView

_PERIOD = 7 * DAY


async def open_summary(shell: Shell) -> None:
    since = shell.desk.clock.now() - _PERIOD
    shell.open(SummaryScreen(since, await _load(shell, since)))


async def _load(shell: Shell, since: float) -> list[OverviewPart]:
    columns = shell.size.width
    return await shell.store(lambda: overview(shell.desk, since, columns))


class SummaryScreen(Page):
    KEYS = (READING, SUMMARY)

    def __init__(self, since: float, parts: list[OverviewPart]) -> None:
        super().__init__()
        self._since, self._title, self._view = since, parts[0].title, TextView(_lines(parts))

    def compose(self) -> ComposeResult:
        yield from (title_bar(self._title), self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)

    def action_copy_text(self) -> None:
        async def copy() -> None:
            shell = self.shell
            shell.copy(await shell.store(lambda: short_summary(shell.desk, self._since)))

        self.shell.start(copy())

    def action_add_note(self) -> None:
        async def add(text: str) -> None:
            await self._show(await self.shell.store(lambda: add_note(self.shell.desk, text)))

        check = required_text("Type the note, or press escape.")
        self.shell.open(Ask("What should the next triager know?", add, check=check))

    async def action_drop_note(self) -> None:
        await self._show(await self.shell.store(lambda: drop_note(self.shell.desk)))

    async def _show(self, sentence: str) -> None:
        shell = self.shell
        self._view.show(_lines(await _load(shell, self._since)))
        shell.say(sentence)


def _lines(parts: list[OverviewPart]) -> list[Text]:
    lines: list[Text] = []
    for title, items in parts:
        if lines:
            lines += [Text(), Text(title, look.STRONG)]
        for text, quoted, prose, is_nested in items:
            indent = "    " if is_nested else "  "
            opening = (text, look.STRONG if prose and not quoted else "")
            lines.append(
                Text.assemble(indent, opening, (one_line(quoted), look.ACCENT), one_line(prose))
            )
    return lines
