"""What all screens and dialogs have in common."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property

from rich.text import Text
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from perftriage.core.model.assessment import Assessment
from perftriage.tui.keys.action import KeyGroup
from perftriage.tui.shell import Shell, shell_of
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.footer import Footer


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
