"""Drives the real console by keys, and reads what a triager would see."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.sync import sync
from perftriage.tui.app import Console
from perftriage.tui.shell import KeyClock
from tests.support.demo import demo_home

PATIENCE_SECONDS = 90
_POLL_SECONDS = 0.1


def demo_desk(folder, clock=None, **options):
    """The demo, synced. Leave out the clock if a job or the outbox will run."""
    desk = Desk(demo_home(folder, clock), clock=clock, **options)
    sync(desk, desk.settings.github.issues)
    return desk


class StillClock(KeyClock):
    """Stands still until a test moves it. What waits for the cursor to rest comes at once."""

    moment = 1.0

    def now(self):
        return self.moment

    async def sleep(self, seconds):
        pass


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot
        self._frame = asyncio.Event()
        app.post_display_hook = self._frame.set

    @property
    def lines(self):
        update = self.app.screen._compositor.render_full_update
        with self.app._context():
            from textual._context import visible_screen_stack

            token = visible_screen_stack.set(self.app._background_screens)
            try:
                strips = update().strips
            finally:
                visible_screen_stack.reset(token)
        return ["".join(strip.text for strip in line).rstrip() for line in strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def prose(self):
        """The screen with its line breaks undone."""
        return " ".join(self.text.split())

    @property
    def cursor_line(self):
        return next(line for line in reversed(self.lines) if "▌" in line)

    def line_with(self, text):
        found = [line for line in self.lines if text in line]
        assert found, f"{text!r} is not on the screen:\n{self.text}"
        return found[0]

    async def press(self, *keys):
        """Send the keys, and wait until the console is idle."""
        self.send(*keys)
        await self.idle()

    def send(self, *keys):
        """Send the keys in one burst, as a slow link delivers them."""
        for key in keys:
            character = {"space": " "}.get(key, key if len(key) == 1 else None)
            name = _character_to_key(key) if len(key) == 1 and key != " " else key
            event = events.Key("space" if key == " " else name, character)
            event.time = self.app.key_clock.now()
            self.app.post_message(event)

    def read_for(self, seconds):
        """Let time pass on the clock that keys are stamped by."""
        self.app.key_clock.moment += seconds

    async def type(self, text):
        await self.press(*text)

    async def idle(self):
        """Wait until every key is handled, every task has ended, and the screen is drawn."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self.app.is_running and not self.app._exit:
                await self.drawn()
                if not self.app.tasks:
                    await self.drawn()  # what a task left to do after a refresh, or its error
                    if not self.app.tasks:
                        return
                await self._wait(asyncio.wait(list(self.app.tasks)))

    async def drawn(self):
        """Wait until the keys so far are handled and drawn, whatever work is under way."""
        for call in (self.app.call_later, self.app.call_after_refresh):
            reached = asyncio.Event()
            if not self.app._exit and call(reached.set):
                # A screen that closes, or a console that quits, drops the call.
                await self._wait(reached.wait(), seconds=5)
            await self.pilot.pause(0)

    async def until(self, condition):
        """Wait for a text to show, or for a function to come true."""
        holds = condition if callable(condition) else lambda: condition in self.prose
        # A text comes with a frame. A function may read what another process stores.
        pause = _POLL_SECONDS if callable(condition) else PATIENCE_SECONDS
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, f"never saw {condition!r}:\n{self.text}"
            self._frame.clear()
            await self._wait(self._frame.wait(), seconds=pause)
            await self.pilot.pause(0)

    async def _wait(self, awaited, seconds=None):
        """Wait for it, or for the time to pass. A crash of the console is raised at once."""
        waits = [asyncio.create_task(one) for one in (awaited, self.app._exception_event.wait())]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if self.app._exception:
            raise self.app._exception

    async def find(self, filter_text):
        """Replace the queue's filter, and rest on the first issue."""
        await self.press("/", "ctrl+u", *filter_text, "enter", "g")
        if "▾" in self.cursor_line:
            await self.press("j")

    async def open_issue(self, number, tab="Tests"):
        await self.find(f"#{number}")
        await self.press(
            "enter", *"]" * ("Tests", "Commits", "Jobs", "Actions", "Thread").index(tab)
        )


@asynccontextmanager
async def console(desk, size=(80, 24), scope=None, syncs=False):
    app = Console(desk, scope or desk.settings.github.issues, syncs=syncs, key_clock=StillClock())
    async with app.run_test(size=size) as pilot:
        driver = Driver(app, pilot)
        await driver.idle()
        yield driver
