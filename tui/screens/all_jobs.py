"""Every job, whichever issue it belongs to."""

from textual.app import ComposeResult

from perftriage.tui.panes.jobs import JobsPane
from perftriage.tui.screens.page import Page, title_bar


class AllJobsScreen(Page):
    def __init__(self) -> None:
        super().__init__()
        self._jobs = JobsPane()

    def compose(self) -> ComposeResult:
        yield from (title_bar("All jobs"), self._jobs, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._jobs.focus_target)

    def stores_changed(self) -> None:
        self._jobs.show(None, None)
