"""Choosing among a repository's labels, without holding the keyboard while GitHub is slow."""

from collections.abc import Callable, Sequence

from perftriage.core.desk.writes.approve import repo_labels
from perftriage.core.errors import InputError
from perftriage.tui.dialogs.prompts import Choice, Pick


class LabelPick(Pick):
    """Opens at once on the stored labels, and adds those that GitHub lists."""

    def __init__(
        self, question: str, repo: str, ticked: Sequence[str], then: Callable[[list[str]], object]
    ) -> None:
        super().__init__(question, list(map(Choice, ticked)), then, several=True, ticked=ticked)
        self._repo = repo
        self._not_yet = f"Still asking GitHub for the labels of {repo}."

    def on_mount(self) -> None:
        self._add(repo_labels(self.shell.desk, self._repo, online=False))
        self.start(self._fetch())

    def action_accept(self) -> object:
        if self._not_yet:  # what was typed could match another label than the one meant
            raise InputError(self._not_yet)
        return super().action_accept()

    async def _fetch(self) -> None:
        shell = self.shell
        if self._not_yet:
            shell.say(self._not_yet)
        self._add(await shell.network(lambda: repo_labels(shell.desk, self._repo)))
        if self._not_yet:
            self._not_yet = f"GitHub has not listed the labels of {self._repo}. Try again later."
        shell.say(self._not_yet)

    def _add(self, names: Sequence[str] | None) -> None:
        if names is not None:
            self._not_yet = ""
            self.add_choices(list(map(Choice, names)))
