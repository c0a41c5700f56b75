"""What all screens and dialogs have in common."""

from rich.text import Text
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from perftriage.core.model.assessment import Assessment
from perftriage.tui.keys.action import KeyGroup
from perftriage.tui.shell import Shell, shell_of
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.footer import Footer


class Page(Screen[None], inherit_bindings=False):
    """A full screen. `compose` ends with `yield self.footer`; `on_mount` calls `set_focus`."""

    AUTO_FOCUS = ""
    KEYS: tuple[KeyGroup, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer()

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    def stores_changed(self) -> None:
        """The cache or the journal has changed, here or in another process."""

    def go_back(self) -> None:
        self.app.pop_screen()

    def on_screen_resume(self) -> None:
        self.stores_changed()
        self.footer.redraw()

    def on_descendant_focus(self) -> None:
        self.footer.redraw()


class Dialog(ModalScreen[None], inherit_bindings=False):
    """A box at the bottom, over the screen that it asks about. Only its own keys work."""

    AUTO_FOCUS = ""
    KEYS: tuple[KeyGroup, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer()

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    def close(self) -> None:
        self.app.pop_screen()

    def action_cancel(self) -> None:
        self.close()


def title_bar(title: str) -> Canvas:
    return Canvas(lambda width, height: [Text(title, "bold")], classes="bar")


class Pane(Vertical):
    """Mounted when its tab is first shown, so that an issue opens without paying for the rest."""

    KEYS: tuple[KeyGroup, ...] = ()

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    @property
    def focus_target(self) -> Widget:
        """What has the keyboard while the tab is shown."""
        raise NotImplementedError

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        """Called when the tab is shown, and while it is, whenever the stores change.

        `test_id` is the test chosen in the Tests tab. Repaint only what differs.
        """
        raise NotImplementedError
