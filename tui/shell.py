"""What every screen can count on: the desk, keys, background work and the message line."""

from __future__ import annotations

import asyncio
import inspect
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from traceback import format_exc
from typing import Any, TypeVar, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen

from perftriage.core.desk import Desk
from perftriage.core.desk.snapshot import Snapshot
from perftriage.core.desk.sources.commits import deferring_ranges, list_ranges
from perftriage.core.errors import PerftriageError
from perftriage.core.model.filing import CommitRange
from perftriage.core.text import one_line
from perftriage.tui import keyboard, look, themes
from perftriage.tui.keys import Keymap
from perftriage.tui.keys.action import Action

T = TypeVar("T")

_SHOWN_WHEN_COPIED = 200
_PASTE_IGNORED = (
    "Pasted text is never taken for keys. To triage an issue's text, save it to a file and run "
    "`perftriage open FILE`."
)


class WorkEnded(Message):
    def __init__(self, finish: Callable[[], object]) -> None:
        super().__init__()
        self.finish = finish


class Shell(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, desk: Desk, scope: str) -> None:
        # Textual settles how to obey NO_COLOR here; only with ANSI does it send no colour at all.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.desk, self.scope = desk, scope
        self.keymap = Keymap(desk.settings.keys)
        self.board = Snapshot()
        self.is_syncing = False
        self.message: Text | None = None
        self.unfinished = 0  # pieces of background work; 0 means idle
        self.key_time = 0.0  # when the key now being handled was read from the terminal
        self.cursor_style = Style()
        self.theme_name = ""
        self.animation_level = "none"
        self._own_filters: list[LineFilter] = []
        self._opening: Awaitable[None] | None = None
        self._clerk = ThreadPoolExecutor(1, "clerk")
        self._errands = ThreadPoolExecutor(4, "errand")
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

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    @staticmethod
    def now() -> float:
        """On the clock that keys are stamped by."""
        return Message().time

    def open(self, screen: Screen[Any]) -> None:
        """Show a screen. The next key waits until it is there."""
        self._opening = self.push_screen(screen)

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

    def fetch(
        self,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[PerftriageError], object] | None = None,
        *,
        owner: DOMNode | None = None,
    ) -> None:
        """Run slow `work` (network, git) in a thread; `then` gets its result back on the screen's.

        `work` must not touch a widget. Nothing is called if `owner` has left the screen.
        """
        self._submit(self._errands, work, then, failed, owner)

    async def ask_after(self, work: Callable[[], T], ask: Callable[[T], object]) -> None:
        """For a dialog that needs `work` first. Keys typed meanwhile wait, and go to the dialog.

        So `work` may only read the stores.
        """
        ask(await asyncio.wrap_future(self._clerk.submit(copy_context().run, work)))

    def errand(self, work: Callable[[], T]) -> Awaitable[T]:
        return asyncio.wrap_future(self._errands.submit(copy_context().run, work))

    def in_order(
        self,
        work: Callable[[], T],
        then: Callable[[T], object] = lambda result: None,
        *,
        owner: DOMNode | None = None,
    ) -> None:
        """Like `fetch`, for quick work on the stores: it runs in the order of the keys.

        Later keys and quitting wait for it, so it must never use the network.
        """
        self._submit(self._clerk, work, then, None, owner)

    def change(self, work: Callable[[], str | None]) -> None:
        """Change the stores in order, say the sentence that `work` returns, and show the result."""

        def run() -> tuple[str | None, set[CommitRange]]:
            with deferring_ranges() as ranges:
                try:
                    return work(), ranges
                finally:
                    if ranges:  # the next sync groups again, if we quit before GitHub answers
                        from perftriage.core.desk.issues.events import mark_ungrouped

                        mark_ungrouped(self.desk, self.scope)

        def show(result: tuple[str | None, set[CommitRange]]) -> None:
            sentence, ranges = result
            if sentence:
                self.say(sentence)
            if ranges:
                self.fetch(lambda: list_ranges(self.desk, ranges), self._regroup_if)
            self.reload()

        self.in_order(run, show)

    def _regroup_if(self, ranges_arrived: bool) -> None:
        from perftriage.core.desk.issues.events import mark_ungrouped, regroup

        def group_again() -> None:
            mark_ungrouped(self.desk, self.scope)
            regroup(self.desk, self.scope)

        if ranges_arrived:
            self.change(group_again)

    def reload(self) -> None:
        """Read the stores again and tell the screens."""
        raise NotImplementedError

    def after_reload(self, then: Callable[[], object]) -> None:
        """Call `then` once the screens show all that the keys so far have stored."""
        self.reload()
        self.in_order(lambda: None, lambda _: then())

    def finish_work(self) -> None:
        """At exit: what a key asked to store is stored; reading is abandoned."""
        self._errands.shutdown(wait=False, cancel_futures=True)
        self._clerk.shutdown()

    async def perform(self, node: DOMNode, action: Action) -> None:
        await self._attempt(getattr(node, f"action_{action.id}"))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._press(event)
        elif isinstance(event, events.Paste) and not keyboard.is_typing(self.screen):
            self.say(_PASTE_IGNORED, look.CAUTION)
        else:
            await super().on_event(event)

    async def on_work_ended(self, message: WorkEnded) -> None:
        try:
            await self._attempt(message.finish)
        finally:
            self.unfinished -= 1

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, where a request's headers may be."""
        error = sys.exception()
        self.panic(Text(str(error) if isinstance(error, PerftriageError) else format_exc()))

    async def _press(self, event: events.Key) -> None:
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

    async def _attempt(self, call: Callable[[], object]) -> None:
        """An expected error is how an action says why it cannot act."""
        try:
            if inspect.isawaitable(result := call()):
                await result
        except PerftriageError as error:
            self.complain(error)
        except OSError as error:
            self.complain(f"{error}. Check the disk's free space and the folder's permissions.")
        while self._opening:
            opening, self._opening = self._opening, None
            await opening

    def _submit(
        self,
        pool: ThreadPoolExecutor,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[PerftriageError], object] | None,
        owner: DOMNode | None,
    ) -> None:
        def finish(future: Future[T]) -> object:
            if future.cancelled() or (owner is not None and not owner.is_attached):
                return None
            error = future.exception()
            if failed and isinstance(error, PerftriageError):
                return failed(error)
            return then(future.result())

        self.unfinished += 1
        # With this context, a screen that has closed meanwhile can still find the app.
        pool.submit(copy_context().run, work).add_done_callback(
            lambda future: self.post_message(WorkEnded(lambda: finish(future)))
        )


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
