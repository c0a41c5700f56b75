"""Drives the real console by keys, and reads what a triager would see."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.sync import sync
from perftriage.core.home import Home
from perftriage.core.sandbox.demo import ensure_demo
from perftriage.tui.app import Console

PATIENCE_SECONDS = 90


def demo_desk(folder, clock=None, **options):
    """The demo, synced. Leave out the clock if a job or the outbox will run."""
    home = Home.under(folder).demo()
    ensure_demo(home, clock)
    desk = Desk(home, clock=clock, **options)
    sync(desk, desk.settings.github.issues)
    return desk


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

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
        """In one burst, as a slow link delivers them; then wait until the console is idle."""
        for key in keys:
            character = {"space": " "}.get(key, key if len(key) == 1 else None)
            name = _character_to_key(key) if len(key) == 1 and key != " " else key
            self.app.post_message(events.Key("space" if key == " " else name, character))
        await self.idle()

    async def type(self, text):
        await self.press(*text)

    async def idle(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        calm = 0
        while calm < 2 and self.app.is_running and not self.app._exit:
            assert time.monotonic() < deadline, f"the console stays busy:\n{self.text}"
            handled = asyncio.Event()
            self.app.call_later(handled.set)
            await asyncio.wait([asyncio.create_task(handled.wait())], timeout=5)
            await self.pilot.pause(0.005)
            calm = calm + 1 if handled.is_set() and not self.app.unfinished else 0

    async def settle(self):
        """Let what follows the cursor after a pause, such as the chart, catch up."""
        await self.pilot.pause(0.25)
        await self.idle()

    async def until(self, condition):
        """Wait for a text to show, or for a function to come true."""
        holds = condition if callable(condition) else lambda: condition in self.prose
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, f"never saw {condition!r}:\n{self.text}"
            await self.pilot.pause(0.05)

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
    app = Console(desk, scope or desk.settings.github.issues, syncs=syncs)
    async with app.run_test(size=size) as pilot:
        driver = Driver(app, pilot)
        await driver.idle()
        yield driver
