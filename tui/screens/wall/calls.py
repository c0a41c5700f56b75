"""What stands between a key and a triager's own verdict: the chart was seen, and the questions."""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from perftriage.core.desk.triage.decisions import drop_override, override_verdict
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.judgement import Verdict, worst
from perftriage.core.text import counted
from perftriage.tui.dialogs.prompts import Ask, menu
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
    if warning:
        shell.open(
            menu(
                f"{warning} Call it noise anyway?", {"yes, it is noise": call, "no, leave it": None}
            )
        )
    else:
        await call()


def regressions_in(tests: Sequence[TestAssessment]) -> str:
    """The warning before these tests are called noise, or ""."""
    count = sum(test.verdict is Verdict.REGRESSION for test in tests)
    if len(tests) == 1:
        return "This test is a regression." if count else ""
    return f"The marks include {counted(count, 'regression')}." if count else ""


def ask_override(
    shell: Shell, key: str, tests: Sequence[TestAssessment], done: Callable[[], None] = lambda: None
) -> None:
    if not tests:
        raise InputError("There is no test here.")
    ids = [test.filed.id for test in tests]

    def record(work: Callable[[], str]) -> None:
        shell.record(work)
        done()

    def ask_why(verdict: Verdict) -> None:
        def noted(note: str) -> None:
            record(lambda: override_verdict(shell.desk, key, ids, verdict, note))

        shell.open(Ask(f"Why is it {verdict}?", noted, placeholder="a note, if you like"))

    actions: dict[str, Callable[[], None]] = {}
    if any(test.override for test in tests):
        actions["as the history says"] = lambda: record(lambda: drop_override(shell.desk, key, ids))
    actions |= {verdict: partial(ask_why, verdict) for verdict in Verdict}
    said = worst(test.judgement.verdict for test in tests)
    shell.open(menu(f"The history says {said}. You say:", actions))


def after_last_call(shell: Shell, issue: Assessment) -> str:
    close = f" {shell.keymap.name('stage_plan')} stages its close." * issue.closable
    return f"That was the last. {issue.label} is now: {issue.verdict}.{close}"
