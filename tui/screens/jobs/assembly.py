"""A hot function's assembly in each commit, with the share of its samples at each instruction."""

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.model.filing import CommitRange
from perftriage.core.model.profile import Function, Instruction
from perftriage.tui import look
from perftriage.tui.keys import ASSEMBLY
from perftriage.tui.text import profiles
from perftriage.tui.text.cells import spread, tab_line
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.line_list import LineList


class AssemblyScreen(Page):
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
