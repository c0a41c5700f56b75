"""What stands between a key and a call: the chart was seen, and a regression is asked about."""

import math
from collections.abc import Awaitable, Callable, Sequence

from perftriage.core.errors import InputError
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import counted
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.shell import Shell

REPEAT_SECONDS = 0.15  # a key that is held comes again sooner than this
_FIRST_REPEAT_SECONDS = 0.7  # but its first repeat may take this long, and looks like a new press


class SeenGuard:
    """Refuses a call on tiles that nobody could have seen. Times are the key clock's.

    After new tiles are drawn, a key counts only if it was pressed afresh, and later than that.
    """

    def __init__(self) -> None:
        self._drawn_at = math.inf
        self._pressed_at = -math.inf
        self._is_open = False
        self._may_be_held = False  # the last key opened the guard, soon after the one before it

    def tiles_changed(self) -> None:
        self._drawn_at, self._is_open = math.inf, False

    def drawn(self, now: float) -> None:
        self._drawn_at = now

    def check(self, pressed_at: float) -> None:
        pause, self._pressed_at = pressed_at - self._pressed_at, pressed_at
        is_repeat = pause < REPEAT_SECONDS
        was_open = self._is_open and not (self._may_be_held and is_repeat)
        self._is_open = was_open or (pressed_at > self._drawn_at and not is_repeat)
        self._may_be_held = self._is_open and not was_open and pause < _FIRST_REPEAT_SECONDS
        if not self._is_open:
            raise InputError("These charts have only just been drawn. Look, then press the key.")


async def confirm_noise(shell: Shell, warning: str, call: Callable[[], Awaitable[None]]) -> None:
    """Make the call. If there is a warning, ask first."""
    if not warning:
        await call()
        return

    async def answered(answer: list[str]) -> None:
        if answer == ["yes"]:
            await call()

    choices = [Choice("yes", "yes, it is noise"), Choice("no", "no, leave it")]
    shell.open(Pick(f"{warning} Call it noise anyway?", choices, answered))


def regressions_in(tests: Sequence[TestAssessment]) -> str:
    """The warning before these tests are called noise, or ""."""
    count = sum(test.verdict is Verdict.REGRESSION for test in tests)
    if len(tests) == 1:
        return "This test is a regression." if count else ""
    return f"The marks include {counted(count, 'regression')}." if count else ""
