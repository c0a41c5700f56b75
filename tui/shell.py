"""What every screen can count on: the desk, keys, background work and the message line."""

import asyncio
import inspect
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from traceback import format_exc
from typing import Any, TypeVar, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.dom import DOMNode
from textual.driver import Driver
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.snapshot import Snapshot
from perftriage.core.errors import PerftriageError
from perftriage.core.text import one_line
from perftriage.tui import keyboard, look, themes
from perftriage.tui.keymap import Keymap
from perftriage.tui.keys import Action
from perftriage.tui.style_codes import with_short_styles
from perftriage.tui.work import Pending, WorkingApp

T = TypeVar("T")

_SHOWN_WHEN_COPIED = 200
_PASTE_IGNORED = (
    "Pasted text is never taken for keys. To triage an issue's text, save it to a file and run "
    "`perftriage open FILE`."
)


class KeyClock:
    """The clock that keys are stamped by."""

    def now(self) -> float:
        return Message().time

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Shell(WorkingApp, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, desk: Desk, scope: str, key_clock: KeyClock) -> None:
        # Textual settles how to obey NO_COLOR here; only with ANSI does it send no colour at all.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.desk, self.scope, self.key_clock = desk, scope, key_clock
        self.keymap = Keymap(desk.settings.keys)
        self.snapshot = Snapshot()
        self.is_syncing = False
        self.message: Text | None = None
        self.key_time = 0.0  # when the key now being handled was read from the terminal
        self.cursor_style = Style()
        self.theme_name = ""
        self.animation_level = "none"
        self._own_filters: list[LineFilter] = []
        self._opening: Awaitable[None] | None = None
        self.ansi_theme_dark, self.ansi_theme_light = map(themes.palette, ("dark", "light"))
        few_colours = self.no_color or self.console.color_system == "standard"
        self.use_theme("terminal" if few_colours else desk.settings.console.theme)
        if desk.settings.console.ascii or not _terminal_has_unicode():
            from perftriage.tui.ascii import AsciiFilter

            self._own_filters.append(AsciiFilter())

    def use_theme(self, name: str) -> None:
        theme = themes.textual_theme(name)
        self.register_theme(theme)
        self.theme_name, self.cursor_style = name, themes.cursor_style(name)
        self.theme = theme.name

    def get_driver_class(self) -> type[Driver]:
        return with_short_styles(super().get_driver_class())

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    def open(self, screen: Screen[Any], *, in_place: bool = False) -> None:
        """Show a screen, over this one or in its place. The next key waits until it is there."""
        self._opening = self.switch_screen(screen) if in_place else self.push_screen(screen)

    def say(self, text: str, style: str = "") -> None:
        """Shown on the bottom line until the next key."""
        self.message = Text(one_line(text), style) if text else None
        self.redraw_footer()

    def complain(self, error: PerftriageError | str) -> None:
        self.say(str(error), look.CAUTION)

    def copy(self, text: str) -> None:
        """OSC 52 cannot report failure, so the text is shown too."""
        self.copy_to_clipboard(text)
        more = "…" if len(text) > _SHOWN_WHEN_COPIED else ""
        self.say(f"Copied: {text[:_SHOWN_WHEN_COPIED]}{more}")

    def redraw_footer(self) -> None:
        if self.screen_stack and (footer := getattr(self.screen, "footer", None)):
            footer.redraw()

    def record(self, work: Callable[[], str | None]) -> None:
        """Queue `work` on the stores, say the sentence that it returns, and show the result."""

        async def show(recording: Awaitable[str | None]) -> None:
            if sentence := await recording:
                self.say(sentence)
            self.reload()

        self.start(show(self.store(work)))

    def store(self, work: Callable[[], T]) -> Pending[T]:
        """What the work wrote is derived from before the next key's work begins."""

        def refreshing() -> T:
            try:
                return work()
            finally:
                if self.desk.journal.is_touched:
                    refresh(self.desk)

        return super().store(refreshing)

    def reload(self) -> asyncio.Future[None]:
        """Read the stores again. It ends when the screens show all that keys have stored."""
        raise NotImplementedError

    def open_issue(self, key: str, tab: str) -> None:
        """Show an issue, for a screen that the issue's own screen is built from."""
        raise NotImplementedError

    async def perform(self, node: Any, action: Action) -> None:
        """Run the node's method for an action, or else that of its `verbs()`."""
        name = f"action_{action.id}"
        await self.attempt(getattr(node if hasattr(node, name) else node.verbs(), name))
        await self._screen_opened()

    async def attempt(self, call: Callable[[], object]) -> None:
        try:
            if inspect.isawaitable(result := call()):
                await result
        except PerftriageError as error:
            self.complain(error)
        except OSError as error:
            self.complain(f"{error}. Check the disk's free space and the folder's permissions.")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._press(event)
        elif isinstance(event, events.Paste) and not keyboard.is_typing(self.screen):
            self.say(_PASTE_IGNORED, look.CAUTION)
        else:
            await super().on_event(event)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, where a request's headers may be."""
        error = sys.exception()
        self.panic(Text(str(error) if isinstance(error, PerftriageError) else format_exc()))

    async def _press(self, event: events.Key) -> None:
        await self._screen_opened()
        self.key_time = event.time
        if self.message:
            self.say("")
        key, screen = keyboard.key_name(event), self.screen
        if found := keyboard.resolve(screen, self.keymap, key):
            await self.perform(*found)
        elif after_escape := keyboard.after_escape(event):
            await self._press(events.Key("escape", None))
            await self._press(after_escape)
        elif screen.focused and keyboard.is_typing(screen):
            await self._type(screen.focused, event)
        else:
            self.say(keyboard.why_not(self.keymap, key), look.QUIET)

    async def _type(self, field: DOMNode, event: events.Key) -> None:
        """The field's own bindings, such as backspace, must keep their place among the letters."""
        bound = None if event.is_printable else self.screen.active_bindings.get(event.key)
        if bound:
            await self.run_action(bound.binding.action, bound.node)
        else:
            await super().on_event(event)
        await _handled_by(field)

    async def _screen_opened(self) -> None:
        while self._opening:
            opening, self._opening = self._opening, None
            await opening


def _terminal_has_unicode() -> bool:
    """Textual draws on the process's standard error."""
    return sys.__stderr__ is None or sys.__stderr__.encoding.lower().startswith("utf")


async def _handled_by(widget: DOMNode) -> None:
    """Wait until the widget has worked through its queue."""
    handled = asyncio.Event()
    if widget.call_later(handled.set):
        await asyncio.wait([asyncio.create_task(handled.wait())], timeout=1)


def shell_of(node: DOMNode) -> Shell:
    return cast(Shell, node.app)
