"""The base of the queue and of an issue: the screens on which the verbs work."""

from typing import TYPE_CHECKING

from perftriage.core.model.investigation import Orders
from perftriage.tui.widgets.bases import Page

if TYPE_CHECKING:
    from perftriage.tui.screens.verbs import Verbs


class TriagePage(Page):
    def targets(self) -> list[str]:
        """The keys of the issues that a verb applies to."""
        raise NotImplementedError

    def targets_are_marked(self) -> bool:
        return False

    def chosen_test(self) -> str | None:
        return None

    def before_staging(self) -> None:
        """Called when a verb is about to stage."""

    def investigate(self, subject: str, keys: list[str]) -> None:
        from perftriage.tui.screens.jobs.investigate import InvestigateDialog

        self.shell.open(InvestigateDialog(subject, Orders(tuple(keys))))

    def action_stop_investigation(self) -> None:
        from perftriage.tui.screens.jobs.investigate import ask_to_stop

        ask_to_stop(self.shell)

    def verbs(self) -> "Verbs":
        """The verbs, aimed at what is chosen now. They are not loaded before the first frame."""
        from perftriage.tui.screens.verbs import Verbs

        chosen = self.targets(), self.targets_are_marked(), self.chosen_test()
        return Verbs(self.shell, *chosen, self.before_staging)
