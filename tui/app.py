"""The console: it wires the screens to the stores, and holds the keys that work everywhere."""

import asyncio
from importlib import import_module
from pathlib import Path

from textual import events

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.queue import recall_view
from perftriage.core.desk.snapshot import Snapshot, glimpse_snapshot, load_snapshot
from perftriage.core.errors import PerftriageError
from perftriage.core.model.job import JobState
from perftriage.core.text import counted
from perftriage.tui import keyboard, themes
from perftriage.tui.keys import EVERYWHERE
from perftriage.tui.screens.queue.screen import QueueScreen
from perftriage.tui.screens.queue.status import investigation_summary
from perftriage.tui.shell import KeyClock, Shell
from perftriage.tui.watcher import Watcher
from perftriage.tui.widgets.bases import Page


class Console(Shell, inherit_bindings=False):
    """Screens other than the queue are imported when they open, to keep the first frame early."""

    TITLE = "perftriage"
    CSS_PATH = sorted((Path(__file__).parent / "styles").glob("*.tcss"))
    KEYS = (EVERYWHERE,)

    def __init__(
        self,
        desk: Desk,
        scope: str,
        *,
        notice: str = "",
        syncs: bool = True,
        key_clock: KeyClock | None = None,
    ) -> None:
        super().__init__(desk, scope, key_clock or KeyClock())
        self._notice = notice
        self.snapshot = glimpse_snapshot(desk, scope)
        self.queue_screen = QueueScreen(recall_view(desk, scope))
        self.watcher = Watcher(self, self._show_snapshot, syncs=syncs)

    def get_default_screen(self) -> QueueScreen:
        return self.queue_screen

    def refresh_css(self, animate: bool = True) -> None:
        """Choosing the theme asks for this twice before there is a screen, and each would parse."""
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    def on_mount(self) -> None:
        if self._notice:
            self.complain(self._notice)
        elif (night := self.snapshot.investigation) and night.state is JobState.INTERRUPTED:
            self.say(investigation_summary(self, night))
        elif stopped := [job for job in self.snapshot.jobs if job.state is JobState.INTERRUPTED]:
            jobs = self.keymap.name("all_jobs")
            self.say(f"{counted(len(stopped), 'job')} stopped early. Resume from {jobs}.")
        self.call_after_refresh(self._after_first_frame)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self._read_whole_queue()  # a key that was typed ahead must not act on a glimpse
        await super().on_event(event)

    def _after_first_frame(self) -> None:
        self._read_whole_queue()
        self.watcher.start()
        # Loaded while the triager reads, so that the first verb does not pay for it.
        self.start(self.network(lambda: import_module("perftriage.tui.screens.verbs")))

    def _read_whole_queue(self) -> None:
        if self.snapshot.queue.is_glimpse:
            try:
                self._show_snapshot(load_snapshot(self.desk, self.scope))
            except PerftriageError as error:
                self._show_snapshot(Snapshot())
                self.complain(error)

    def on_unmount(self) -> None:
        self.queue_screen.remember_view()
        for task in self.tasks:
            task.cancel()
        self.finish_work()
        self.watcher.share_news()

    def reload(self) -> asyncio.Future[None]:
        return self.watcher.reload()

    def open_issue(self, key: str, tab: str) -> None:
        from perftriage.tui.screens.issue.screen import open_issue

        open_issue(self, key, tab)

    def _show_snapshot(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        pages = [screen for screen in self.screen_stack if isinstance(screen, Page)]
        if pages and pages[-1].is_mounted:
            pages[-1].stores_changed()
        self.redraw_footer()

    async def action_back(self) -> None:
        if isinstance(self.screen, Page):
            self.screen.go_back()

    async def action_leave(self) -> None:
        if self.screen is self.queue_screen:
            self.exit()
        else:
            await self.action_back()

    def action_next_pane(self) -> None:
        panes = self.screen.focus_chain
        if len(panes) < 2:
            self.say("There is only one pane here.")
            return
        index = panes.index(self.focused) if self.focused in panes else -1
        self.screen.set_focus(panes[(index + 1) % len(panes)])

    def action_sync(self) -> None:
        self.watcher.sync(asked=True)

    def action_next_theme(self) -> None:
        if self.no_color:
            self.say("NO_COLOR is set, so there are no themes.")
            return
        self.use_theme(themes.NAMES[(themes.NAMES.index(self.theme_name) + 1) % len(themes.NAMES)])
        self.say(f"Theme: {self.theme_name}. To keep it, set theme under [console].")

    async def action_help(self) -> None:
        from perftriage.tui.dialogs.help import Help, help_page

        if isinstance(self.screen, Help):
            await self.action_back()
        else:
            self.open(help_page(self.keymap, keyboard.available(self.screen)))

    def action_palette(self) -> None:
        from perftriage.tui.dialogs.help import palette

        self.open(palette(self, keyboard.available(self.screen)))

    def action_review(self) -> None:
        from perftriage.tui.screens.review.screen import ReviewScreen

        self._open_once(ReviewScreen)

    def action_outbox(self) -> None:
        from perftriage.tui.screens.review.outbox import OutboxScreen

        self._open_once(OutboxScreen)

    def action_all_jobs(self) -> None:
        from perftriage.tui.screens.jobs.screen import AllJobsScreen

        self._open_once(AllJobsScreen)

    async def action_hand_over(self) -> None:
        from perftriage.tui.screens.summary import open_summary

        await open_summary(self)

    def _open_once(self, kind: type[Page]) -> None:
        """Go back to the screen if it is open already."""
        if not any(isinstance(screen, kind) for screen in self.screen_stack):
            self.open(kind())
        while not isinstance(self.screen, kind):
            self.pop_screen()
