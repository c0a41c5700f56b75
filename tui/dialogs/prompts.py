"""Dialogs that ask for a line of text, or for a choice from a list."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input

from perftriage.core.errors import InputError
from perftriage.core.text import one_line
from perftriage.tui import look
from perftriage.tui.keys import DIALOG, PICKING
from perftriage.tui.text.cells import spread
from perftriage.tui.widgets.bases import Dialog
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.line_list import LineList

_CHOICES_SHARE = 0.5  # of the screen


def required_text(complaint: str) -> Callable[[str], None]:
    def check(text: str) -> None:
        if not text:
            raise InputError(complaint)

    return check


class _Question(Dialog):
    def __init__(self, question: str, value: str = "", placeholder: str = "") -> None:
        super().__init__()
        self.question = Canvas(
            lambda width, _: list(wrap([Text(question, look.STRONG)], width, self.app.console)),
            classes="note",
        )
        self.field = Input(one_line(value), placeholder, compact=True, select_on_focus=False)
        self.field.cursor_blink = False

    def on_mount(self) -> None:
        self.field.cursor_position = len(self.field.value)
        self.set_focus(self.field)


class Ask(_Question):
    """`then` gets the line. If `check` raises an expected error, the dialog stays and shows it."""

    KEYS = (DIALOG,)

    def __init__(
        self,
        question: str,
        then: Callable[[str], object],
        *,
        value: str = "",
        placeholder: str = "",
        check: Callable[[str], object] = lambda text: None,
        typed: Callable[[str], object] = lambda text: None,
    ) -> None:
        super().__init__(question, value, placeholder)
        self._then, self._check, self._typed, self._first_value = then, check, typed, value

    def compose(self) -> ComposeResult:
        yield Vertical(self.question, self.field, self.footer, classes="dialog")

    def on_input_changed(self) -> None:
        if self.is_active:
            self._typed(self.field.value)

    def action_accept(self) -> object:
        text = self.field.value.strip()
        self._check(text)
        self.close()
        return self._then(text)

    def action_cancel(self) -> None:
        self.close()
        self._typed(self._first_value)


class Choice(NamedTuple):
    value: str
    label: str = ""  # shown in place of the value
    detail: str = ""
    enabled: bool = True


class Pick(_Question):
    """Typing narrows the choices. `then` gets the values chosen: one, unless `several`.

    With `open_ended`, what was typed is a choice too.
    """

    KEYS = (DIALOG, PICKING)

    def __init__(
        self,
        question: str,
        choices: Sequence[Choice],
        then: Callable[[list[str]], object],
        *,
        several: bool = False,
        ticked: Collection[str] = (),
        open_ended: bool = False,
    ) -> None:
        super().__init__(question, placeholder="type to narrow")
        self._choices, self._then = list(choices), then
        self._several, self._open_ended = several, open_ended
        self._ticked = list(ticked)
        self._has_toggled = False
        self._narrowed_by: str | None = None
        self._list = LineList[Choice](self._draw, identify=lambda choice: choice.value)
        self._list.can_focus = False
        self._fit_list()

    def compose(self) -> ComposeResult:
        yield Vertical(self.question, self._list, self.field, self.footer, classes="dialog")

    def on_mount(self) -> None:
        self._narrow()
        if self._several:
            self.field.placeholder += f"; {self.shell.keymap.name('toggle_choice')} ticks several"

    def on_input_changed(self) -> None:
        self._narrow()

    def add_choices(self, choices: Sequence[Choice]) -> None:
        """Offer more, and keep the cursor on its choice."""
        self._choices = list(dict.fromkeys([*self._choices, *choices]))
        self._fit_list()
        current, self._narrowed_by = self._list.current, None
        self._narrow(at=current.value if current else None)

    def action_next_choice(self) -> None:
        self._narrow()
        self._list.action_down()

    def action_previous_choice(self) -> None:
        self._narrow()
        self._list.action_up()

    def action_toggle_choice(self) -> None:
        self._narrow()
        if self._several and (choice := self._list.current):
            self._has_toggled = True
            self._toggle(choice)
            self.field.value = ""
            self._list.redraw()

    def action_accept(self) -> object:
        self._narrow()
        choice, typed = self._list.current, self.field.value.strip()
        if choice is None and not self._has_toggled:
            raise InputError("Nothing matches. Type less, or cancel.")
        # Enter alone takes the choice at the cursor; after ticking, it takes what is ticked.
        is_pointing = not self._has_toggled and (self._list.cursor > 0 or not self._ticked)
        if choice and (typed or is_pointing):
            self._toggle(choice)
        self.close()
        return self._then(self._ticked)

    def _toggle(self, choice: Choice) -> None:
        if choice.value in self._ticked:
            self._ticked.remove(choice.value)
        else:
            self._ticked.append(choice.value)
        if choice not in self._choices:
            self._choices.append(choice)

    def _fit_list(self) -> None:
        count = len(self._choices) + self._open_ended
        self._list.styles.height = max(min(count, int(self.app.size.height * _CHOICES_SHARE)), 2)

    def _narrow(self, at: str | None = None) -> None:
        typed = self.field.value.strip()
        if typed == self._narrowed_by:
            return
        self._narrowed_by, words = typed, typed.lower().split()
        matching = [
            choice
            for choice in self._choices
            if all(word in f"{choice.value} {choice.label}".lower() for word in words)
        ]
        matching.sort(key=lambda choice: choice.value.lower() != typed.lower())
        if self._open_ended and typed and all(choice.value != typed for choice in matching):
            matching.append(Choice(typed, detail="as typed"))
        first = at or (matching[0].value if matching else None)
        self._list.show(
            matching, empty="Type a name." if self._open_ended else "No match.", at=first
        )

    def _draw(self, choice: Choice, width: int) -> Text:
        box = ("[x] " if choice.value in self._ticked else "[ ] ") if self._several else ""
        label = Text(box + (choice.label or choice.value), "" if choice.enabled else look.QUIET)
        return spread(label, Text(choice.detail, look.KEY if choice.enabled else look.QUIET), width)


def menu(question: str, actions: Mapping[str, Callable[[], object] | None]) -> Pick:
    """Each choice with what it does. None does nothing."""
    return Pick(
        question, list(map(Choice, actions)), lambda said: (do := actions[said[0]]) and do()
    )
