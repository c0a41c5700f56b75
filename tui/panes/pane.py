"""What every tab of an issue is made from."""

from textual.containers import Vertical
from textual.widget import Widget

from perftriage.core.model.assessment import Assessment
from perftriage.tui.keys.action import Group
from perftriage.tui.shell import Shell, shell_of


class Pane(Vertical):
    """Mounted when its tab is first shown, so that an issue opens without paying for the rest."""

    KEYS: tuple[Group, ...] = ()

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
