"""The bottom line: the keys that work here, under what the last one had to say."""

from collections.abc import Callable, Iterator, Mapping

from rich.text import Text

from perftriage.tui import look
from perftriage.tui.keyboard import available
from perftriage.tui.keys.action import Action
from perftriage.tui.keys.common import MOVING, TABS
from perftriage.tui.shell import shell_of
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.strips import wrap

_MOST_LINES = 4


class Footer(Canvas):
    def __init__(self, first_hints: Callable[[], Mapping[str, str]]) -> None:
        super().__init__(self._lines_for)
        self._first_hints = first_hints

    def _lines_for(self, width: int, height: int) -> list[Text]:
        shell = shell_of(self)
        said = [shell.message] if shell.message and self.screen is shell.screen else []
        return [*list(wrap(said, width, shell.console))[:_MOST_LINES], self._hints(width)]

    def _hints(self, width: int) -> Text:
        shell = shell_of(self)
        usual = {action.id: action.hint for action in self._worth_hinting()}
        first = {name: word for name, word in self._first_hints().items() if name in usual}
        hinted = {name: word for name, word in (first | usual | first).items() if word}
        last = [self._hint("help", hinted.pop("help"))] if "help" in hinted else []
        if last and shell.snapshot.queue.staged and "execute" not in hinted:
            hinted = {"review": "review", **hinted}
        hints = [self._hint(action_id, word) for action_id, word in hinted.items()]
        while hints and sum(hint.cell_len + 2 for hint in hints + last) > width + 2:
            hints.pop()
        return Text("  ").join(hints + last)

    def _worth_hinting(self) -> Iterator[Action]:
        """A pane's or a screen's own keys act on its list, so an empty one has none to offer."""
        screen, focused = self.screen, self.screen.focused
        found = [one for one in available(screen) if one[1] is not MOVING]
        is_empty = isinstance(focused, LineList) and not focused.items
        idle = found[0][0] if is_empty else None
        for node, group, action in found:
            is_futile = node is idle and group is not TABS
            if not is_futile and (action.id != "back" or len(self.app.screen_stack) > 1):
                yield action

    def _hint(self, action_id: str, word: str) -> Text:
        key = shell_of(self).keymap.name(action_id)
        return Text.assemble((key, look.KEY), (f" {word}", look.QUIET))
