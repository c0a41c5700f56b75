"""The dialogs that say what a write holds: a comment, labels, or the reason for a close."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from textual.app import ComposeResult, SuspendNotSupported
from textual.containers import Vertical
from textual.widgets import TextArea

from perftriage.core.actions.resolutions import Resolution, offered, read_typed
from perftriage.core.desk.writes.approve import repo_labels
from perftriage.core.desk.writes.stage import keep_unsent_text, unsent_text
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted, decode, printable
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick, required_text
from perftriage.tui.keys import WRITING
from perftriage.tui.shell import Shell
from perftriage.tui.widgets.bases import Dialog, title_bar

_MOST_REMARKS = 3


class CommentDialog(Dialog):
    """What is typed is kept in the journal under `key` and `purpose` until it is used."""

    KEYS = (WRITING,)

    def __init__(
        self, title: str, then: Callable[[str], object], *, key: str, purpose: str, text: str = ""
    ) -> None:
        super().__init__()
        self._title, self._then, self._key, self._purpose = title, then, key, purpose
        self._first_text = printable(text)
        self._box = TextArea(self._first_text, compact=True, highlight_cursor_line=False)
        self._box.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield Vertical(title_bar(self._title), self._box, self.footer, classes="dialog")

    def on_mount(self) -> None:
        if unsent := unsent_text(self.shell.desk, self._key, self._purpose):
            self._box.text = printable(unsent)
        self._box.move_cursor(self._box.document.end)
        self.set_focus(self._box)

    def on_text_area_changed(self) -> None:
        if self.is_active:
            self._keep_draft()

    def action_stop_writing(self) -> None:
        self._keep_draft()
        self.close()

    def action_save_text(self) -> None:
        text = self._box.text
        if not text.strip():
            raise InputError("The comment is empty. Write something, or leave.")
        self.close()
        self._then(text)
        self._keep(None)

    def action_external_editor(self) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        if not editor:
            raise InputError("No editor is set. Set $VISUAL or $EDITOR and start again.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "comment.md"
            path.write_text(self._box.text, encoding="utf-8")
            try:
                with self.app.suspend():
                    problem = _run_editor(editor, path)
            except SuspendNotSupported:
                problem = _run_editor(editor, path)
            if problem:
                raise InputError(problem)
            self._box.text = printable(decode(path.read_bytes())).rstrip("\n")

    def _keep_draft(self) -> None:
        self._keep(None if self._box.text == self._first_text else self._box.text)

    def _keep(self, text: str | None) -> None:
        shell, key = self.shell, self._key
        shell.start(shell.store(lambda: keep_unsent_text(shell.desk, key, self._purpose, text)))


def _run_editor(editor: str, path: Path) -> str:
    """The problem, or "". Raising here would leave the terminal suspended."""
    try:
        status = subprocess.run([*shlex.split(editor), str(path)], check=False).returncode
    except (OSError, ValueError) as error:
        return f"The editor {editor} did not start: {error}. Check $VISUAL and $EDITOR."
    if status or not path.is_file():
        return f"{editor} ended with status {status}, so the text is as it was."
    return ""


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


def ask_resolution(
    shell: Shell, issues: Sequence[Assessment], then: Callable[[Resolution, str], None]
) -> None:
    settings = shell.desk.settings
    by_title = {resolution.title: resolution for resolution in offered(settings).values()}

    def chosen(answer: list[str]) -> None:
        if (resolution := by_title.get(answer[0])) is None:
            then(*read_typed(settings, answer[0]))
            return
        wording = resolution.comment.format(note="…", tests="its tests")

        def noted(note: str) -> None:
            then(resolution, note)

        if resolution.asks:
            check = required_text("That needs an answer. Write one, or cancel.")
            shell.open(Ask(f"{resolution.asks} The comment says: {wording}", noted, check=check))
        else:
            shell.open(Ask(wording, noted, placeholder="a note, if you like"))

    choices = [Choice(title, detail=_outcome(one)) for title, one in by_title.items()]
    shell.open(Pick(_question(issues), choices, chosen, open_ended=True))


def _outcome(resolution: Resolution) -> str:
    label = f"{resolution.label}, " if resolution.label else ""
    return label + resolution.close_reason.replace("_", " ")


def _question(issues: Sequence[Assessment]) -> str:
    first, *others = issues
    if others:
        count = sum(issue.verdict is Verdict.REGRESSION for issue in issues)
        among = f", with {counted(count, 'regression')} among them" if count else ""
        return f"Why close {len(issues)} issues{among}?"
    said = [str(remark) for remark in first.remarks[:_MOST_REMARKS]]
    if more := len(first.remarks) - len(said):
        said.append(f"The Thread tab has {more} more.")
    anyway = "" if first.closable else " anyway"
    return " ".join([*said, f"Why close {first.label} ({first.verdict}){anyway}?"])
