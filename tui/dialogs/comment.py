"""Writing a comment, in a box or in the user's editor."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult, SuspendNotSupported
from textual.containers import Vertical
from textual.widgets import TextArea

from perftriage.core.desk.writes.stage import keep_unsent_text, unsent_text
from perftriage.core.errors import InputError
from perftriage.core.text import decode, printable
from perftriage.tui import look
from perftriage.tui.keys.common import WRITING
from perftriage.tui.widgets.bases import Dialog
from perftriage.tui.widgets.canvas import Canvas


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
        title = Canvas(lambda *_: [Text(self._title, look.STRONG)], classes="bar")
        yield Vertical(title, self._box, self.footer, classes="dialog")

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
