"""What all screens and dialogs have in common: their bottom line, and their base classes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cached_property

from rich.text import Text
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from perftriage.core.model.assessment import Assessment
from perftriage.tui import look
from perftriage.tui.keyboard import available
from perftriage.tui.keys import MOVING, TABS, Action, KeyGroup
from perftriage.tui.shell import Shell, shell_of
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.line_list import LineList

_MOST_MESSAGE_LINES = 4


class Footer(Canvas):
    """The keys that work here, under what the last one had to say."""

    def __init__(self, first_hints: Callable[[], Mapping[str, str]]) -> None:
        super().__init__(self._lines_for)
        self._first_hints = first_hints

    def _lines_for(self, width: int, height: int) -> list[Text]:
        shell = shell_of(self)
        said = [shell.message] if shell.message and self.screen is shell.screen else []
        return [*list(wrap(said, width, shell.console))[:_MOST_MESSAGE_LINES], self._hints(width)]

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


class ConsolePart(Widget):
    """The base of screens, dialogs and tabs: their keys, their shell and their tasks."""

    KEYS: tuple[KeyGroup, ...] = ()
    _resting: asyncio.Future[None] | None = None

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    def start(self, work: Awaitable[None]) -> asyncio.Future[None]:
        """Await `work` in a task that is cancelled when this leaves the screen."""
        return self.shell.start(work, owner=self)

    def once_cursor_rests(self, seconds: float, then: Callable[[], object]) -> None:
        """Call `then` after `seconds`, unless this is called again first."""

        async def rest() -> None:
            await self.shell.key_clock.sleep(seconds)
            then()

        if self._resting:
            self._resting.cancel()
        self._resting = self.start(rest())

    def on_unmount(self) -> None:
        self.shell.cancel_tasks(self)


class _Screen(Screen[None], ConsolePart, inherit_bindings=False):
    AUTO_FOCUS = ""

    @cached_property
    def footer(self) -> Footer:
        return Footer(self.first_hints)

    def first_hints(self) -> Mapping[str, str]:
        """Words that lead the bottom line just now, by action id. An empty one hides the key."""
        return {}


class Page(_Screen, inherit_bindings=False):
    """A full screen. `compose` ends with `yield self.footer`; `on_mount` calls `set_focus`."""

    def stores_changed(self) -> None:
        """The cache or the journal has changed, here or in another process."""

    def go_back(self) -> None:
        self.app.pop_screen()

    def on_screen_resume(self) -> None:
        self.stores_changed()
        self.footer.redraw()

    def on_descendant_focus(self) -> None:
        self.footer.redraw()


class Dialog(ModalScreen[None], _Screen, inherit_bindings=False):
    """A box at the bottom, over the screen that it asks about. Only its own keys work."""

    def close(self) -> None:
        self.app.pop_screen()

    def action_cancel(self) -> None:
        self.close()


def title_bar(title: str) -> Canvas:
    return Canvas(lambda width, height: [Text(title, "bold")], classes="bar")


class Pane(Vertical, ConsolePart):
    """A tab of an issue. It is mounted when first shown, so that the issue opens sooner."""

    @property
    def focus_target(self) -> Widget:
        """What has the keyboard while the tab is shown."""
        raise NotImplementedError

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        """Called when the tab is shown, and while it is, whenever the stores change.

        `test_id` is the test chosen in the Tests tab. Repaint only what differs.
        """
        raise NotImplementedError
